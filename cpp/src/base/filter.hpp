#pragma once

#include <cstddef>
#include <span>

#include "base/isa.hpp"
#include "base/range.hpp"

namespace votefield {

/// Convolves a row-major array, in place, along every axis with a symmetric filter whose taps at
/// distance 0, 1, 2, ... are `taps`. Values outside `input` must be zero, one Range an axis;
/// afterwards only those inside `output` have meaning. The last extent is a multiple of 8.
void convolve_separable(double* values, std::span<const std::size_t> shape,
                        std::span<const Range> input, std::span<const Range> output,
                        std::span<const double> taps);
/// The same with a filter of its own for each axis.
void convolve_separable(double* values, std::span<const std::size_t> shape,
                        std::span<const Range> input, std::span<const Range> output,
                        std::span<const std::span<const double>> taps_by_axis);

struct FilterKernels {
  /// Filters kStripWidth columns of rows that lie `stride` apart. `taps` has 2 radius + 1 values.
  void (*columns)(double* values, std::size_t stride, Range input, Range output, const double* taps,
                  std::size_t radius, double* scratch);
  void (*row)(double* values, Range input, Range output, const double* taps, std::size_t radius,
              double* scratch);

  static constexpr std::size_t kStripWidth = 8;
  /// Elements (or strip rows) of scratch beyond the length filtered.
  static constexpr std::size_t kSlack = 144;
};
VOTEFIELD_DISPATCH(FilterKernels, filter_kernels)

}  // namespace votefield
