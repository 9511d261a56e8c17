#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/memory.hpp"

namespace votefield {

/// How much each pixel of a row-major array differs from the next one along each axis.
struct Links {
  /// The level where either pixel is absent, and at the end of the axis.
  static constexpr std::uint8_t kNone = 255;

  struct Axis {
    std::size_t stride;
    Buffer<std::uint8_t> levels;  ///< levels[p] is between p and p + stride
  };

  std::size_t pixels = 0;
  std::vector<Axis> axes;  ///< at most four
};

}  // namespace votefield
