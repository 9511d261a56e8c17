#pragma once

#include "base/isa.hpp"
#include "matching/layout.hpp"

namespace votefield {

/// Complex numbers as two arrays.
struct SplitComplex {
  double *real, *imaginary;
};

struct FourierKernels {
  using Index = std::ptrdiff_t;
  /// Doubles of scratch for each row of a transform.
  static constexpr Index kScratchPerRow = 32;

  /// Transforms the columns of `from`, and stores the first `kept` values of each as a row of `to`.
  /// `layout.rows` has no prime factor above 5; it, the columns and `kept` are multiples of 8.
  /// `roots` holds the real and imaginary part of each exp(-2πik / rows).
  void (*transform_columns)(Layout layout, SplitComplex from, const double* roots, Index kept,
                            SplitComplex to, Index to_stride, double* scratch);

  /// sums = values², plus what it held if `add`.
  void (*add_squares)(SplitComplex values, Index count, bool add, SplitComplex sums);
};
VOTEFIELD_DISPATCH(FourierKernels, fourier_kernels)

}  // namespace votefield
