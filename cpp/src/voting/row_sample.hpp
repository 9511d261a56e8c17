#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "voting/row_groups.hpp"

namespace votefield {

/// Uniform in (0, 1), and always the same for the same pair.
inline double noise(double a, double b) {
  return ((hash_of(2, [&](std::size_t k) { return k ? b : a; }) >> 12) + 0.5) * 0x1p-52;
}

/// About `wanted` of `count` rows, or all, drawn at random but always alike. Heavy rows are
/// likelier.
struct RowSample {
  /// `weights` is empty if all are equal.
  RowSample(std::size_t count, std::span<const double> weights, double wanted);

  /// In rising order, each with the weight that it stands for.
  std::vector<std::uint32_t> rows;
  std::vector<double> shares;
};

/// Weighted values, in rising order.
class Quantiles {
 public:
  /// Pairs of a value and its weight.
  explicit Quantiles(std::vector<std::pair<double, double>> weighted);
  /// One coordinate of the rows drawn.
  Quantiles(PointsView points, const RowSample& drawn, std::size_t axis);

  /// The least value up to which the weights reach this share of their sum.
  double at(double share) const;
  /// The pairs of equal values, taking those within `tolerance` of the one before as equal to it.
  std::size_t ties(double tolerance) const;

 private:
  std::vector<double> values_, weight_up_to_;
};

}  // namespace votefield
