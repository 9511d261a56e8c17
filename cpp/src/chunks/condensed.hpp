#pragma once

#include <optional>
#include <span>
#include <vector>

#include "voting/field_state.hpp"

// Points in up to three dimensions, condensed to the weight, mean and covariance of each cell of a
// lattice. The lattice is as fine as the number of cells allows. That number only grows as chunks
// are merged, so the outcome does not depend on how the points were divided.

namespace votefield {

struct Condensed {
  /// A cell's side is 2^level bandwidths.
  int level;
  /// One row a cell that holds a point: its place, then its sums.
  Points cells;
};

/// `outline` gives the bandwidth. Weights count as multiples of `unit`. Both give nothing if even
/// the coarsest lattice needs too many cells.
std::optional<Condensed> condense(const Field& outline, PointsView points, Weights weights,
                                  double unit);
std::optional<Condensed> merge(std::span<const Condensed> parts, std::size_t dim);

/// Weighted points that have each cell's weight, mean and covariance: two for each direction in
/// which it has spread.
struct Delegates {
  Points points;
  std::vector<double> weights;
  /// The effective number of points that each stands for.
  std::vector<double> crowds;
};
Delegates delegates_of(const Field& outline, const Condensed& condensed);

}  // namespace votefield
