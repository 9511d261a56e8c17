#pragma once

#include <span>
#include <vector>

#include "votefield/points.hpp"

namespace votefield {

/// The directions in which points vary most, as orthonormal rows, and the variance along each.
struct PrincipalAxes {
  Points directions;
  std::vector<double> variances;
  /// The sum over all directions, found or not.
  double total_variance = 0;
};

/// The first `count` axes, or fewer if next to no variance is left. `weights` may be empty. Axes of
/// nearly equal variance may come out mixed.
PrincipalAxes principal_axes(PointsView points, std::span<const double> weights, std::size_t count);

}  // namespace votefield
