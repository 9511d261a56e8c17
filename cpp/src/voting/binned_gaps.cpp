#include "voting/binned_gaps.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.hpp"

namespace votefield {

using std::size_t;

bool BinnedGaps::prepare(double h) {
  // In cells a width. At the coarsest, binning changes a chosen bandwidth by about 0.1%.
  constexpr double kCoarsest = 10, kUsual = 24, kFinest = 100;
  constexpr double kReach = 11;  // in widths
  if (points_.rows.dim > 1) return false;
  if (!(h >= kCoarsest * side_ && h <= kFinest * side_)) {
    const double cells = (points_.box.high[0] - points_.box.low[0]) / h * kUsual;
    if (cells > std::max<size_t>(points_.rows.count / 2, 4096)) return false;
    bin(h / kUsual);
  }
  const size_t known = by_gap_.size(), cells = shares_.size();
  by_gap_.resize(std::clamp<size_t>(kReach * h / side_, known, cells));
  for (size_t cell = 0; cell < cells && known < by_gap_.size(); ++cell) {
    if (cell % 4096 == 0) checkpoint();
    const double share = shares_[cell];
    const size_t end = share > 0 ? std::min(by_gap_.size(), cells - cell) : 0;
    for (size_t gap = known; gap < end; ++gap) by_gap_[gap] += share * shares_[cell + gap];
  }
  return true;
}

void BinnedGaps::bin(double side) {
  side_ = side;
  by_gap_.clear();
  const double low = points_.box.low[0], cells_per_unit = 1 / side;
  const auto cell_of = [&](double x) {
    return static_cast<std::int32_t>((x - low) * cells_per_unit);
  };
  shares_.assign(cell_of(points_.box.high[0]) + 1, 0.0);
  for (size_t row = 0; row < points_.rows.count; ++row) {
    if (row % (1 << 20) == 0) checkpoint();
    shares_[cell_of(points_.rows.data[row])] += weights_.empty() ? 1 : weights_[row];
  }
  const double total = std::reduce(shares_.begin(), shares_.end());
  for (double& share : shares_) share /= total;
}

double BinnedGaps::log_mean_vote(double h) const {
  double sum = 0;
  for (size_t gap = by_gap_.size(); gap-- > 1;) {
    sum += by_gap_[gap] * std::exp(-std::pow(gap * side_ / h, 2) / 2);
  }
  return std::log(by_gap_[0] + 2 * sum);
}

}  // namespace votefield
