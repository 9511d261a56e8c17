#pragma once

#include <cstddef>

namespace votefield {

/// The most pixels in an image or volume: a pixel's number and an axis then fit in 32 bits.
inline constexpr std::size_t kMaxPixels = std::size_t{1} << 30;

}  // namespace votefield
