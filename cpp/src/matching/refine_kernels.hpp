#pragma once

#include "base/isa.hpp"
#include "image/layout.hpp"

// A window's arrays have rows padded to a multiple of 8, and follow each other `length` apart.

namespace votefield {

/// The window moved by a small affine map is, to first order, a sum of these terms: its values, its
/// derivatives along x and y, and those two times x and times y.
inline constexpr int kShiftTerms = 3, kAffineTerms = 7;
/// How far the derivatives read past the window, and the values that interpolate one.
inline constexpr int kDerivativeReach = 3, kInterpolationTaps = 8;

struct RefineKernels {
  using Index = std::ptrdiff_t;

  /// Resamples a window with separable taps. `from` is at the first tap of the first pixel.
  /// Returns whether any value is NaN. `scratch` has kInterpolationTaps more rows than the window.
  bool (*interpolate)(Layout window, DoubleRows from, const double* row_taps,
                      const double* column_taps, double* values, double* scratch);

  /// Fills one channel of the terms, and of the probes against which they are summed, with zeros
  /// where the window or `other`, if given, is NaN. Returns the number of pixels used.
  double (*expand)(Layout window, DoubleRows from, const double* other, int count, Index length,
                   double* terms, double* probes);

  /// sums[i] = probes[i] · values, leaving out NaN values.
  void (*project)(const double* probes, int count, Index length, const double* values,
                  double* sums);
};
VOTEFIELD_DISPATCH(RefineKernels, refine_kernels)

}  // namespace votefield
