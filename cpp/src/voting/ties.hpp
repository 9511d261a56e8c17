#pragma once

#include <span>
#include <vector>

#include "voting/weighted_points.hpp"

namespace votefield {

struct Untied {
  Points rows;
  /// Empty if all are equal.
  std::vector<double> weights;
  /// The step to which each axis was rounded, or zero.
  std::vector<double> steps;
};

/// Spreads rounded values over their cells, and drops the copies of a row that rounding does not
/// explain. Values within an axis's tolerance count as equal.
Untied undo_ties(const WeightedPoints& points, std::span<const double> tolerances);

}  // namespace votefield
