#pragma once

#include "base/isa.hpp"
#include "image/layout.hpp"

// Sums over windows, and sums of products for each shift. These work on whole vectors, and rows
// are padded to a multiple of 8.

namespace votefield {

enum class Fold { sum, least, greatest };

struct WindowSumKernels {
  using Index = std::ptrdiff_t;

  struct Largest {
    double square, mean;
  };
  /// Fills a FramePatch's other planes from its values.
  Largest (*centre)(Layout layout, Index channels, Index plane_size, const double* values,
                    double* centred, double* squares, double* presence);

  /// Folds the window whose corner is at each pixel of every `row_step`-th row into one value,
  /// stored at that corner. `least` and `greatest` pass over NaN. `scratch` is one more plane.
  void (*fold_windows)(Fold fold, Layout layout, const double* values, Index window_rows,
                       Index window_columns, Index row_step, double* folded, double* scratch);

  /// surface[shift] += sign * sum over the block of first[pixel] * second[pixel + shift].
  void (*add_block)(Layout shifts, double* surface, double sign, DoubleRows first,
                    DoubleRows second, Index rows, Index columns);

  /// The same for a few pixels, given their values and where each one's shifts start.
  void (*add_pixels)(Layout shifts, double* surface, const double* firsts,
                     const double* const* seconds, Index second_stride, Index count);

  /// sums += entering - leaving
  void (*slide)(double* sums, const double* entering, const double* leaving, Index count);
};
VOTEFIELD_DISPATCH(WindowSumKernels, window_sum_kernels)

}  // namespace votefield
