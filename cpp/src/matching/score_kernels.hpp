#pragma once

#include "base/isa.hpp"
#include "matching/layout.hpp"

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

/// Sums over the pixels that are present in both frames. Those of a frame's values have one
/// surface a channel.
struct OverlapSums {
  DoubleRows products, counts, first_squares, second_squares, first_sums, second_sums;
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
