#pragma once

#include <cstddef>

namespace votefield {

/// Planes have this many pixels of margin all round.
inline constexpr std::ptrdiff_t kPlaneMargin = 16;
inline constexpr int kMaxColors = 3, kGreyFeatures = 3, kMaxFeatures = 5;

/// The rows from `begin` up to `end` of planes that share a size. Kernels take each plane by its
/// first pixel, and work on whole vectors, so they may write into the right margin.
struct Band {
  std::ptrdiff_t rows, columns, stride, begin, end;
};

struct ColorPlanes {
  const float* at[kMaxColors];
  int count;
};

/// (vx, vy), each a plane.
struct FlowPlanes {
  float *x, *y;
};

}  // namespace votefield
