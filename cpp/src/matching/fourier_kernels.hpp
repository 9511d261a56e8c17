#pragma once

#include "base/isa.hpp"
#include "image/layout.hpp"

namespace votefield {

/// Complex numbers as two arrays.
struct SplitComplex {
  double *real, *imaginary;
};

/// Transforms down the columns of an array, and stores each result as a row of another.
struct FourierPass {
  /// The rows have no prime factor above 5. They and the columns are multiples of 8.
  Layout layout;
  /// The real and imaginary part of each exp(-2πik / rows).
  const double* roots;
  /// Each column's `kept` results after the `skipped` are stored, in rows `to_stride` apart.
  std::ptrdiff_t skipped, kept, to_stride;
  /// kScratchPerRow doubles for each row, and for 8 more.
  double* scratch;

  static constexpr std::ptrdiff_t kScratchPerRow = 48;
};

/// A patch's plane, times a gain, and zero beyond.
struct Padded {
  Layout layout;
  const double* values;
  double gain;
};

struct FourierKernels {
  /// Of `first` + i `second`, the latter with both axes reversed.
  void (*forward)(const FourierPass& pass, Padded first, Padded second, SplitComplex to);

  /// Transforms `count` arrays that lie `gap` apart, sums their squares, and transforms that.
  void (*square)(const FourierPass& pass, SplitComplex from, std::ptrdiff_t count,
                 std::ptrdiff_t gap, SplitComplex to);

  /// Stores only the imaginary parts, times `gain`, and leaves them in columns.
  void (*finish)(const FourierPass& pass, SplitComplex from, double gain, double* to);
};
VOTEFIELD_DISPATCH(FourierKernels, fourier_kernels)

}  // namespace votefield
