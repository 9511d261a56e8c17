#pragma once

#include "base/isa.hpp"
#include "image/layout.hpp"

// From sums to scores. A shift that has no score gets -infinity. Where a variance is so small that
// the sums' rounding may have spoilt it, the score is in doubt, and is NaN.

namespace votefield {

/// For a window and shifts that meet no absent pixel.
struct WholeSums {
  DoubleRows products;
  /// The first frame's mean in each channel, and the scale that gives its window unit length.
  const double* first_means;
  double first_scale;
  /// The same at each shift in the second, but with sums for means.
  DoubleRows second_sums, second_scales;
  std::ptrdiff_t second_plane_size;
};

/// A row of windows that lie one pixel apart, and meet no absent pixel. Pointers into a frame's
/// patch are for the first window and shift, and channels are a plane apart.
struct WindowRow {
  std::ptrdiff_t windows, width;
  /// The rows that join and leave the windows as they move down. `*_leaving` may be null.
  const double *first_joining, *second_joining, *first_leaving, *second_leaving;
  /// As in WholeSums, but for each window.
  const double *first_sums, *first_scales, *second_sums, *second_scales;
  std::ptrdiff_t first_plane_size, second_plane_size, second_stride;
  double area;
};

/// Sums over the pixels that are present in both frames. Those of a frame's values have one
/// surface a channel.
struct OverlapSums {
  DoubleRows products, counts, first_squares, second_squares, first_sums, second_sums;
  /// Whether the first frame's sums and squares have a single vector a row, all alike.
  bool first_alike_across;
  std::ptrdiff_t first_plane_size, second_plane_size;
  /// The least sum of squared deviations that is beyond doubt.
  double first_floor, second_floor;
};

/// A window, and its first shift in the second frame, with NaN where absent.
struct WindowValues {
  Layout window;
  const double* first;
  DoubleRows second;
  std::ptrdiff_t first_plane_size, second_plane_size;
};

/// Values that differ by less than this share of their size differ by rounding alone.
inline constexpr double kFlatShare = 0x1p-48;

struct ScoreKernels {
  using Index = std::ptrdiff_t;

  /// Turns windows' sums of squares into the scales that give them unit length, or NaN if in doubt.
  /// Returns whether any is.
  bool (*scales)(Layout layout, Index row_step, double* squares, const double* sums, Index channels,
                 Index plane_size, double window_area, double floor);

  void (*whole)(Layout shifts, float* scores, const WholeSums& sums, Index channels);

  /// Moves the sums of each pixel column and shift down a row and, unless `scores` is null, scores
  /// the windows, `window_stride` apart. It is for 1 or 3 channels, and beats the general path
  /// because it keeps what it reads in the first-level cache.
  void (*descend_row)(Layout shifts, double* column_sums, float* scores, Index window_stride,
                      const WindowRow& row, Index channels);

  /// Returns whether any score is in doubt.
  bool (*overlapping)(Layout shifts, float* scores, const OverlapSums& sums, Index channels,
                      double least_overlap);

  /// Works out those of a row of scores that are in doubt from the values themselves, unless
  /// `second_flat` is set at their shift. Returns whether there were any.
  bool (*settle)(Index count, float* scores, const WindowValues& values, const double* second_flat,
                 Index channels, double least_overlap);
};
VOTEFIELD_DISPATCH(ScoreKernels, score_kernels)

}  // namespace votefield
