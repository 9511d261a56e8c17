#include "voting/pair_sums.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "voting/field_state.hpp"
#include "voting/kernel.hpp"

namespace votefield {
namespace {

using std::size_t;
using Rows = std::span<const std::uint32_t>;

// The least accuracy of what a point gets from the others.
constexpr double kLoneRtol = 1e-3;

// The weighted sums of exp(-u / 2) at the queries, or their logarithms.
std::vector<double> plain_sums(PointsView points, std::span<const double> weights, double h,
                               double rtol, PointsView queries, Finish finish) {
  const Field::State state(
      points,
      {.bandwidth = h, .weights = weights.empty() ? Weights() : Weights(weights), .rtol = rtol});
  Request request = request_for(state.voters, Payload::values, finish, rtol);
  request.log_scale = std::log(state.points.unit);
  std::optional<Cloud> storage;
  auto sums = result_vector<double>(queries.count);
  sum_votes(state.voters, request, state.adopt(queries, "points", storage), nullptr, sums.data());
  return sums;
}

// The sum of term(i) for i below `count`, alike on any number of threads.
template <class Term>
double add_up(size_t count, const Term& term) {
  constexpr size_t kGrain = 1 << 13;
  std::vector<double> parts(ceil_div(count, kGrain));
  parallel_ranges(count, kGrain, [&](size_t begin, size_t end) {
    double sum = 0;
    for (size_t i = begin; i < end; ++i) sum += term(i);
    parts[begin / kGrain] = sum;
  });
  return std::accumulate(parts.begin(), parts.end(), 0.0);
}

}  // namespace

PairSums::PairSums(PointsView voters, std::span<const double> weights, size_t count, double rtol)
    : voters_(voters), points_{voters.data, count, voters.dim}, weights_(weights), rtol_(rtol) {
  constexpr size_t kReceivers = 2048;
  if (!weights.empty()) weights = weights.first(count);
  total_weight_ = weights.empty() ? count : std::reduce(weights.begin(), weights.end());
  receiver_weight_ = total_weight_;
  // Up to twice as many cost no more, since each pair is then computed once.
  if (voters.dim <= kMaxGridDim || count <= 2 * kReceivers) return;
  drawn_.emplace(count, weights, kReceivers);
  sample_.emplace(points_, drawn_->rows);
  receiver_weight_ = std::reduce(drawn_->shares.begin(), drawn_->shares.end());
}

std::vector<double> PairSums::received(double h) const {
  return plain_sums(voters_, weights_, h, rtol_, sample_ ? sample_->rows : points_, Finish::scaled);
}

double PairSums::log_mean_vote(double h) const {
  const std::vector<double> sums = received(h);
  const double sum = add_up(sums.size(), [&](size_t i) { return share(i) * sums[i]; });
  return std::log(sum / receiver_weight_ / total_weight_);
}

std::vector<double> PairSums::log_votes(Rows from, Rows at, double h) const {
  if (from.empty()) return std::vector(at.size(), -HUGE_VAL);
  std::vector<double> weights;
  for (size_t i = 0; !weights_.empty() && i < from.size(); ++i) weights.push_back(weight(from[i]));
  return plain_sums(Cloud(voters_, from).rows, weights, h, rtol_, Cloud(points_, at).rows,
                    Finish::logarithm);
}

// Adds to each row's logarithm the votes of the other `rows`: each half votes at the other.
void PairSums::add_mutual_votes(Rows rows, double h, double* logs) const {
  if (rows.size() < 2) return;
  const Rows halves[] = {rows.first(rows.size() / 2), rows.subspan(rows.size() / 2)};
  for (const int half : {0, 1}) {
    add_mutual_votes(halves[half], h, logs);
    for (const double more : log_votes(halves[1 - half], halves[half], h)) {
      *logs = log_add(*logs, more);
      ++logs;
    }
  }
}

double PairSums::leave_one_out_score(double h) const {
  Progress progress(1);
  progress.next(0.7);
  std::vector<double> sums = received(h);
  progress.rest();
  // Where a point's own vote is nearly all that it gets, the rest is lost in the error.
  std::vector<std::uint32_t> lone_rows;
  for (size_t i = 0; i < sums.size(); ++i) {
    const size_t row = row_of(i);
    sums[i] -= weight(row);
    if (sums[i] * kLoneRtol > rtol_ * weight(row)) continue;
    sums[i] = 0;
    lone_rows.push_back(row);
  }
  std::vector<double> lone_logs;
  if (!lone_rows.empty()) {
    std::vector<std::uint32_t> others;
    others.reserve(voters_.count);
    for (size_t row = 0, next = 0; row < voters_.count; ++row) {
      const bool lone = next < lone_rows.size() && lone_rows[next] == row;
      next += lone;
      if (!lone) others.push_back(row);
    }
    lone_logs = log_votes(others, lone_rows, h);
    add_mutual_votes(lone_rows, h, lone_logs.data());
  }
  const double sum = add_up(sums.size(), [&](size_t i) {
    if (sums[i] > 0) return share(i) * std::log(sums[i]);
    return share(i) * lone_logs[std::ranges::lower_bound(lone_rows, row_of(i)) - lone_rows.begin()];
  });
  return sum / receiver_weight_ - points_.dim * std::log(h);
}

}  // namespace votefield
