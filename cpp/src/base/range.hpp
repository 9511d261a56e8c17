#pragma once

#include <cstddef>

namespace votefield {

/// The indices begin, ..., end - 1.
struct Range {
  std::size_t begin = 0, end = 0;
  std::size_t size() const { return end - begin; }
};

}  // namespace votefield
