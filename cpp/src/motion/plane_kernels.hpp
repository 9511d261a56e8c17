#pragma once

#include "base/isa.hpp"
#include "motion/band.hpp"

namespace votefield {

/// A symmetric filter: its taps at distance 0, 1, 2, ...
struct HalfTaps {
  float at[8];
  int radius;
};

inline constexpr int kHalvingTaps = 7;  // on each side

struct PlaneKernels {
  /// Filters both axes. `scratch` holds a row with its margins.
  void (*filter)(Band band, const float* from, HalfTaps taps, float* to, float* scratch);

  /// Filters between pairs of pixels, and so halves. `band` is that of the result.
  void (*halve)(Band band, const float* from, std::ptrdiff_t from_stride, HalfTaps taps, float* to,
                float* scratch);

  /// Doubles a plane by linear interpolation, times `gain`. `band` is that of the result.
  void (*enlarge)(Band band, const float* from, std::ptrdiff_t from_stride, float gain, float* to);
};
VOTEFIELD_DISPATCH(PlaneKernels, plane_kernels)

}  // namespace votefield
