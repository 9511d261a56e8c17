#pragma once

#include <span>
#include <vector>

#include "voting/weighted_points.hpp"

namespace votefield {

struct MirroredPoints {
  /// The points, then their images. Empty if there is no image.
  Points rows;
  /// Empty if all are 1.
  std::vector<double> weights;
};

/// Continues the points beyond the walls, as far as `reach[k]` along axis k. Each wall mirrors
/// once.
MirroredPoints mirror_points(const WeightedPoints& points, const Bounds& walls,
                             std::span<const double> reach);

}  // namespace votefield
