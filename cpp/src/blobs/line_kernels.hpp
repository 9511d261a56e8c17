#pragma once

#include <cstddef>

#include "base/isa.hpp"

namespace votefield {

/// Widths are rounded up to whole vectors, and `taps` has `length` values.
template <class T>
struct LineKernelsOf {
  /// Row j of `out` is the sum of taps[t] * rows[j + t], for j below kBlock.
  void (*across)(const T* const* rows, const T* taps, std::size_t length, std::size_t width, T* out,
                 std::size_t out_stride);
  /// out[i] is the sum of taps[t] * in[i + t]. Zeros pad the taps to a multiple of kTapMultiple.
  /// `in` needs kSlack finite values after its end, and `out` as much room on both sides.
  void (*along)(const T* in, const T* taps, std::size_t length, std::size_t width, T* out);
};

struct LineKernels {
  LineKernelsOf<float> floats;
  LineKernelsOf<double> doubles;

  static constexpr std::size_t kBlock = 8, kTapMultiple = 4, kSlack = 32;
};
VOTEFIELD_DISPATCH(LineKernels, line_kernels)

}  // namespace votefield
