#pragma once

#include <sstream>
#include <stdexcept>

namespace votefield {

/// Throws std::invalid_argument, which Python sees as ValueError, with the parts as its message.
template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw std::invalid_argument(message.str());
}

template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    refuse(parts...);
  }
}

}  // namespace votefield
