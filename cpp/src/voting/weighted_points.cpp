#include "voting/weighted_points.hpp"

#include <algorithm>

#include "base/require.hpp"

namespace votefield {

WeightedPoints::WeightedPoints(PointsView points, Weights given)
    : all(points), total_weight(points.count) {
  constexpr std::size_t kMaxDim = 10'000;
  require(points.count > 0 && points.dim > 0, "points is empty: it has shape (", points.count, ", ",
          points.dim, ").");
  require(points.count <= kMaxRows, "points has ", points.count, " rows; the limit is ", kMaxRows,
          ".");
  require(points.dim <= kMaxDim, "points has ", points.dim, " dimensions; the limit is ", kMaxDim,
          ". One row is one point; try points.T.");
  if (!given) return;

  require(given->size() == points.count, "weights has ", given->size(), " entries, but there are ",
          points.count, " points.");
  const Cloud range(PointsView{given->data(), given->size(), 1});
  if (!range.finite) require_finite(range.rows, "weights");
  const double smallest = range.box.low[0], largest = range.box.high[0];
  if (smallest < 0) {
    const auto first = std::ranges::find_if(*given, [](double weight) { return weight < 0; });
    refuse("weights must not be negative, but row ", first - given->begin(), " is ", *first,
           ". For signed sums use vote.");
  }
  require(largest > 0, "weights are all zero.");
  unit = largest;
  if (smallest == largest) return;

  const bool some_weightless = smallest / largest == 0;
  weights = result_vector<double>(points.count);
  std::size_t count = 0;
  long double total = 0;
  for (std::size_t row = 0; row < points.count; ++row) {
    const double weight = (*given)[row] / largest;
    if (weight == 0) continue;
    weights[count++] = weight;
    total += weight;
    if (some_weightless) kept_.push_back(row);
  }
  weights.resize(count);
  total_weight = total;
  if (some_weightless) {
    if (!Cloud(points).finite) require_finite(points, "points");
    copy_.emplace(points, kept_);
  }
}

}  // namespace votefield
