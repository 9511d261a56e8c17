#pragma once

#include <cstddef>

namespace votefield {

/// Images are read this many pixels at a time.
inline constexpr std::size_t kRunLength = 1024;
/// The floats in the widest vector, and so how far a kernel may reach past an array's last value.
inline constexpr std::size_t kVectorSlack = 16;

}  // namespace votefield
