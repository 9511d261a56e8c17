#include "voting/observations.hpp"

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "voting/row_sample.hpp"
#include "voting/ties.hpp"

namespace votefield {

namespace {

using std::size_t;

// What a sample says of the points.
struct Survey {
  explicit Survey(const WeightedPoints& points) {
    // For normal data the fence is eight deviations from the mean.
    constexpr double kTail = 0.05, kFence = 2;
    // Values far closer than chance puts them are one value, reached by different arithmetic.
    constexpr double kSameValue = 1e-4;
    const PointsView rows = points.rows();
    const RowSample drawn(rows.count, points.weights, std::max(2048.0, 4 * std::sqrt(rows.count)));
    const double size = drawn.rows.size();
    // Ties are harmless while they add little to each point's own vote.
    const double harmless = size == rows.count ? 0 : size * size / rows.count / 16;
    for (size_t k = 0; k < rows.dim; ++k) {
      checkpoint();
      const Quantiles sample(rows, drawn, k);
      const double low = sample.at(kTail), high = sample.at(1 - kTail);
      const double room = high > low ? kFence * (high - low) : HUGE_VAL;
      fence.low.push_back(low - room);
      fence.high.push_back(high + room);
      tolerances.push_back(kSameValue * (high - low) / rows.count);
      tied |= sample.ties(tolerances[k]) > harmless;
    }
  }

  Box fence;
  std::vector<double> tolerances;
  bool tied = false;
};

}  // namespace

Observations::Observations(const WeightedPoints& given) : given_(given), steps_(given.all.dim) {
  const Survey survey(given);
  drop_outliers(survey.fence);
  if (!survey.tied) return;
  checked_covariance(points());  // spreading would hide that they are collinear
  Untied untied = undo_ties(points(), survey.tolerances);
  steps_ = std::move(untied.steps);
  replace(std::move(untied.rows), std::move(untied.weights));
  // A far value that stood many times, as a mark for missing data does, is an outlier only now.
  drop_outliers(Survey(points()).fence);
}

// Keeps what there is if the new points have no spread.
void Observations::replace(Points rows, std::vector<double> weights) {
  if (rows.count() == 0) return;
  WeightedPoints points(rows, weights.empty() ? Weights() : Weights(weights));
  if (!has_spread(points)) return;
  rows_ = std::move(rows);  // whose values stay where they are
  changed_ = std::move(points);
}

void Observations::drop_outliers(const Box& fence) {
  const PointsView rows = points().rows();
  const std::vector<double>& by_row = points().weights;
  const auto inside = [&](const double* point) {
    bool within = true;
    for (size_t k = 0; k < rows.dim; ++k) {
      within &= point[k] >= fence.low[k] && point[k] <= fence.high[k];
    }
    return within;
  };
  const Box box = Cloud(rows).box;
  if (inside(box.low.data()) && inside(box.high.data())) return;
  Points kept{{}, rows.dim};
  kept.values.reserve(rows.count * rows.dim);
  std::vector<double> weights;
  for (size_t row = 0; row < rows.count; ++row) {
    if (!inside(rows[row])) continue;
    for (size_t k = 0; k < rows.dim; ++k) kept.values.push_back(rows[row][k]);
    if (!by_row.empty()) weights.push_back(by_row[row]);
  }
  replace(std::move(kept), std::move(weights));
}

}  // namespace votefield
