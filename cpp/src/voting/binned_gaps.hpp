#pragma once

#include <span>
#include <vector>

#include "voting/cloud.hpp"

namespace votefield {

/// The weight of all pairs of points on a line, by their distance in fine cells. It gives
/// PairSums::log_mean_vote at many widths for one pass over the points.
class BinnedGaps {
 public:
  /// Borrows both. `weights` is empty if all are 1.
  BinnedGaps(const Cloud& points, std::span<const double> weights)
      : points_(points), weights_(weights) {}

  /// Gets ready for widths within a quarter of `h`. Returns false if the points are not on a line,
  /// or would need more cells than pay.
  bool prepare(double h);
  double log_mean_vote(double h) const;

 private:
  void bin(double side);

  const Cloud& points_;
  std::span<const double> weights_;
  double side_ = 0;
  std::vector<double> shares_, by_gap_;
};

}  // namespace votefield
