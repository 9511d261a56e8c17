#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "votefield/field.hpp"
#include "voting/weighted_points.hpp"

namespace votefield {

/// A fixed stand-in for a random number in (0, 1).
double uniform_at(std::size_t row, std::size_t stream);

/// A sample holds the rows for which this is highest.
inline double priority(std::size_t row, double weight) { return weight / uniform_at(row, 0); }

/// Says that some points are those of highest priority among more.
struct Census {
  /// The row that each has among all that have weight.
  std::span<const std::int64_t> rows;
  double effective_count;
};

/// A sample of the points to choose a bandwidth on, in coordinates whose axes are comparable.
struct Survey {
  /// At most `size` of the points, the same for any unit and origin.
  Survey(const WeightedPoints& all, std::size_t size, const Census* census = nullptr);

  /// One bandwidth an axis, in the survey's coordinates: `width`, unless rounding forbids it.
  std::vector<double> widths(double width) const;
  /// The Gaussian field of the sample at those widths.
  Field field(double width) const;

  Weights given_weights() const { return weights.empty() ? Weights() : Weights(weights); }
  double weight(std::size_t row) const { return weights.empty() ? 1 : weights[row]; }
  double strength(std::size_t from, std::size_t to) const {
    return std::min(weight(from), weight(to));
  }

  Points points;
  std::vector<double> weights;
  /// The length in the caller's coordinates of one unit along each axis.
  std::vector<double> units;
  /// The step that each axis is rounded to, or zero.
  std::vector<double> steps;
  /// Rows of `points`: each distinct one, paired with each of its nearest neighbours.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> ties;
  /// The narrowest bandwidth that is worth trying.
  double finest = 1;
  /// Sampling noise, relative to that of independent points: more if they are repeated.
  double noise = 1;
  /// The effective number of all points, over that of the sample.
  double thinning = 1;
};

}  // namespace votefield
