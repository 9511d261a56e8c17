#pragma once

#include <optional>
#include <span>
#include <vector>

#include "voting/field_state.hpp"

namespace votefield {

/// What decides the patch of points that come in chunks.
struct PatchDemand {
  /// All voters, and those of a typical chunk.
  double count, chunk;
  /// The lightest voter's share of the weight.
  double lightest;
  double most_cells;
};

/// One spline patch for the density of points that are never all in one place. Each chunk is spread
/// on a grid of its own, and the sum of those answers queries. Equal arguments give equal patches.
class SharedPatch {
 public:
  /// `outline` gives the bandwidth, kernel and rtol, and its points' hull holds all voters. If
  /// the grid cannot cover that, it goes around their typical_point.
  SharedPatch(Field outline, const PatchDemand& demand);

  /// If not, no grid can serve, and the rest must not be called.
  bool exists() const { return plan_.has_value(); }
  /// Whether it is sure to answer at every voter.
  bool covers_voters() const { return covers_voters_; }

  /// The grid of a chunk that has this share of the weight.
  std::vector<double> spread(PointsView points, Weights weights, double share) const;
  /// The density or its logarithm; NaN where the grid cannot vouch for it.
  std::vector<double> answer(std::span<const double> grid, PointsView queries, bool log) const;

 private:
  Field outline_;
  std::optional<PatchPlan> plan_;
  bool covers_voters_ = false;
};

}  // namespace votefield
