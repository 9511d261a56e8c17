#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "voting/cloud.hpp"
#include "voting/row_sample.hpp"

namespace votefield {

/// Sums of the points' Gaussian votes at each other, for any bandwidth h. Beyond three dimensions,
/// where no grid helps, all points vote but only a fixed sample of them receives.
class PairSums {
 public:
  /// Borrows both. `weights` is empty if all are 1, and otherwise the largest is 1.
  /// The first `count` of `voters` are the points; the rest are mirror images, which only vote.
  PairSums(PointsView voters, std::span<const double> weights, std::size_t count, double rtol);

  /// ln of the weighted mean of exp(-|x - y|^2 / 2h^2) over all pairs, those with x = y included.
  double log_mean_vote(double h) const;

  /// The weighted mean of ln(density at a point from all the others), less a constant.
  double leave_one_out_score(double h) const;

 private:
  double weight(std::size_t row) const { return weights_.empty() ? 1 : weights_[row]; }
  std::size_t row_of(std::size_t receiver) const {
    return drawn_ ? drawn_->rows[receiver] : receiver;
  }
  double share(std::size_t receiver) const {
    return drawn_ ? drawn_->shares[receiver] : weight(receiver);
  }
  std::vector<double> received(double h) const;
  std::vector<double> log_votes(std::span<const std::uint32_t> from,
                                std::span<const std::uint32_t> at, double h) const;
  void add_mutual_votes(std::span<const std::uint32_t> rows, double h, double* logs) const;

  PointsView voters_, points_;
  std::span<const double> weights_;
  double rtol_, total_weight_, receiver_weight_;
  std::optional<RowSample> drawn_;
  std::optional<Cloud> sample_;
};

}  // namespace votefield
