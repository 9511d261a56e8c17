#pragma once

#include <optional>
#include <vector>

#include "voting/weighted_points.hpp"

namespace votefield {

/// Points made to look like independent draws from a smooth density, as the fitted rules assume.
/// Far outliers are left out, rounded values are spread over their cells, and copies of a row that
/// rounding does not explain are dropped. Clean data stays as it is.
class Observations {
 public:
  /// Borrows the points, which must be finite.
  explicit Observations(const WeightedPoints& given);

  const WeightedPoints& points() const { return changed_ ? *changed_ : given_; }
  /// The step to which each axis is rounded, or zero.
  const std::vector<double>& steps() const { return steps_; }

 private:
  void drop_outliers(const Box& fence);
  void replace(Points rows, std::vector<double> weights);

  const WeightedPoints& given_;
  Points rows_;
  std::optional<WeightedPoints> changed_;
  std::vector<double> steps_;
};

}  // namespace votefield
