#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "votefield/field.hpp"
#include "voting/cloud.hpp"

namespace votefield {

/// The caller's points and weights, with shapes and weights checked and weightless points left out.
class WeightedPoints {
 public:
  WeightedPoints(PointsView points, Weights given);

  PointsView rows() const { return copy_ ? copy_->rows : all; }
  /// The caller's number for one of rows().
  std::size_t original_row(std::size_t row) const { return copy_ ? kept_[row] : row; }

  PointsView all;
  /// One for each of rows(), the largest being 1; empty if all are 1.
  std::vector<double> weights;
  double total_weight;
  /// What the given weights were divided by.
  double unit = 1;

 private:
  std::vector<std::uint32_t> kept_;
  std::optional<Cloud> copy_;
};

/// The square of the weights' sum over the sum of their squares.
double effective_count(const WeightedPoints& points);

/// All that Scott's and Silverman's rules read from the points.
struct Moments {
  /// All rows, and those that have weight.
  std::size_t rows, count;
  double effective_count;
  /// Their sum is the mean. Apart, they keep the digits that a large offset would cost it.
  std::vector<double> pivot, offset;
  /// Weighted and biased.
  Points covariance;
};
Moments moments_of(const WeightedPoints& points);

/// Whether a rule can choose a bandwidth: checked_covariance refuses the points otherwise.
bool has_spread(const WeightedPoints& points);
/// Weighted and unbiased.
Points checked_covariance(const WeightedPoints& points);

/// `walls` is empty, or has one (low, high) an axis.
Points rule_bandwidth(const WeightedPoints& points, Rule rule, Kernel kernel,
                      const Bounds& walls = {});
/// For Scott's and Silverman's rules only.
Points rule_bandwidth(const Moments& moments, Rule rule, Kernel kernel);

}  // namespace votefield
