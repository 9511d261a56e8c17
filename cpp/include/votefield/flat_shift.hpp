#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "votefield/points.hpp"

// Mean shift as scikit-learn defines it: seeds climb with a flat window that includes its edge, and
// points go to the nearest centre. Bad input throws std::invalid_argument.

namespace votefield {

struct Seeds {
  Points starts;
  /// Empty, or one a start: where to begin instead if the start's window holds no point.
  Points fallbacks = {};
};

/// The centres of the cells of side `size` that hold at least `least_count` points, in the order of
/// their first points. One that is more than `size` from all points
/// falls back on its cell's most central point. `as_floats` rounds the
/// centres to float32, as scikit-learn does, unless that would move them by much of a cell.
Seeds bin_seeds(PointsView points, double size, std::size_t least_count = 1,
                bool as_floats = false);

struct FlatShiftOptions {
  /// The window's radius. Zero gathers equal points only.
  double bandwidth = 1;
  /// The points themselves by default.
  std::optional<Seeds> seeds = {};
  /// A seed stops after one step more than this, or after a step of at most 0.001 bandwidths.
  std::size_t max_iterations = 300;
  /// If false, points more than a bandwidth from every centre get the label -1.
  bool label_all = true;
};

struct FlatClusters {
  /// Fullest window first. None lies within a bandwidth of an earlier one.
  Points centres;
  std::vector<std::int64_t> labels;
  /// The most steps that a seed took before its last.
  std::size_t iterations = 0;
};

FlatClusters flat_mean_shift(PointsView points, const FlatShiftOptions& options);

/// The row of `centres` nearest to each point; of equally near ones, the first.
std::vector<std::int64_t> nearest_centres(PointsView points, PointsView centres);

/// The mean over the points of the radius that holds `count` of them, the point itself included.
double mean_window_radius(PointsView points, std::size_t count);

}  // namespace votefield
