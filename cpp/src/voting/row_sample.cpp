#include "voting/row_sample.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace votefield {
namespace {

using std::size_t;
using Weighted = std::vector<std::pair<double, double>>;

Weighted column_of(PointsView points, const RowSample& drawn, size_t axis) {
  Weighted column;
  for (size_t i = 0; i < drawn.rows.size(); ++i) {
    column.emplace_back(points[drawn.rows[i]][axis], drawn.shares[i]);
  }
  return column;
}

}  // namespace

RowSample::RowSample(size_t count, std::span<const double> weights, double wanted) {
  if (weights.empty()) {
    const double rate = wanted < count ? -std::log1p(-wanted / count) : 0;
    const auto skipped = [&]() -> size_t {
      return rate > 0 ? -std::log(noise(rows.size(), -1)) / rate : 0;
    };
    for (size_t row = skipped(); row < count; row += 1 + skipped()) rows.push_back(row);
    shares.assign(rows.size(), 1.0);
    return;
  }
  const double unit = wanted < count ? std::reduce(weights.begin(), weights.end()) / wanted : 0;
  for (size_t row = 0; row < count; ++row) {
    if (weights[row] < noise(row, -1) * unit) continue;
    rows.push_back(row);
    shares.push_back(std::max(weights[row], unit));
  }
}

Quantiles::Quantiles(PointsView points, const RowSample& drawn, size_t axis)
    : Quantiles(column_of(points, drawn, axis)) {}

Quantiles::Quantiles(Weighted weighted) {
  std::ranges::sort(weighted, {}, [](const auto& entry) { return entry.first; });
  double total = 0;
  for (const auto& [value, weight] : weighted) {
    values_.push_back(value);
    weight_up_to_.push_back(total += weight);
  }
}

double Quantiles::at(double share) const {
  return values_[std::ranges::lower_bound(weight_up_to_, share * weight_up_to_.back()) -
                 weight_up_to_.begin()];
}

size_t Quantiles::ties(double tolerance) const {
  size_t found = 0;
  for (size_t i = 1, run = 0; i < values_.size(); ++i) {
    run = values_[i] - values_[i - 1] <= tolerance ? run + 1 : 0;
    found += run;
  }
  return found;
}

}  // namespace votefield
