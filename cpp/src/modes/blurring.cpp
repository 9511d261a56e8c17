#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "base/union_find.hpp"
#include "modes/claims.hpp"
#include "modes/clusters.hpp"
#include "modes/convergence.hpp"
#include "voting/kernel.hpp"
#include "voting/row_groups.hpp"

namespace votefield {
namespace {

using std::size_t;

constexpr double kShiftRtol = 1e-6;
// Points this close, in bandwidths, move on as one of their joint weight.
constexpr double kMergeCell = 1e-3;
// Groups nearer than this are still collapsing, however slowly they move.
constexpr double kClusterRadius = 1;

// Groups of points that have met, in the frame's coordinates.
class Swarm {
 public:
  explicit Swarm(const Field::State& state) : state_(state), merges_(state.points.all.count) {
    const PointsView all = state.points.all;
    const Cloud adopted = state.frame.adopt(all, "points");
    positions = {{adopted.rows[0], adopted.rows[all.count]}, all.dim};
    weights.resize(all.count);
    for (size_t row = 0; row < state.voters.count(); ++row) {
      weights[state.points.original_row(row)] =
          state.points.weights.empty() ? 1 : state.points.weights[row];
    }
    first_point_.resize(all.count);
    std::iota(first_point_.begin(), first_point_.end(), 0u);
  }

  size_t size() const { return weights.size(); }

  // Moves every group by its mean-shift vector. Returns which moved by more than drift.
  std::vector<char> shift() {
    const WeightedPoints weighted(positions, weights);
    const Voters voters(state_.frame, state_.voters.kernel, Cloud(weighted.rows()),
                        weighted.weights, weighted.total_weight);
    const Buffer<double> shifts(positions.values.size());
    std::optional<Cloud> with_weightless;
    sum_votes(voters, request_for(voters, Payload::heading, Finish::mean, kShiftRtol),
              voters.count() == size() ? voters.cloud : with_weightless.emplace(positions), nullptr,
              shifts.data());
    std::vector<char> hurried(size());
    parallel_ranges(size(), 1 << 14, [&](size_t begin, size_t end) {
      for (size_t i = begin; i < end; ++i) {
        const double* step = &shifts[i * positions.dim];
        for (size_t k = 0; k < positions.dim; ++k) positions[i][k] += step[k] / voters.scale[k];
        hurried[i] = std::inner_product(step, step + positions.dim, step, 0.0) >
                     kBlurringDrift * kBlurringDrift;
      }
    });
    return hurried;
  }

  // Joins each group to the new one `target_of(group)`, at their centre of weight. `leaders` has
  // one old member of each new group.
  template <class Target>
  void join(const std::vector<std::uint32_t>& leaders, const Target& target_of) {
    if (leaders.size() == size()) return;
    const size_t dim = positions.dim;
    Points joined{std::vector<double>(leaders.size() * dim), dim};
    std::vector<double> joined_weights(leaders.size());
    for (size_t i = 0; i < size(); ++i) {
      if (i % (1 << 16) == 0) checkpoint();
      const size_t target = target_of(i), leader = leaders[target];
      joined_weights[target] += weights[i];
      for (size_t k = 0; k < dim; ++k) {
        joined[target][k] += weights[i] * (positions[i][k] - positions[leader][k]);
      }
      merges_.attach(first_point_[i], first_point_[leader]);
    }
    std::vector<std::uint32_t> first_points(leaders.size());
    for (size_t target = 0; target < leaders.size(); ++target) {
      const double weight = joined_weights[target];
      for (size_t k = 0; k < dim; ++k) {
        joined[target][k] =
            positions[leaders[target]][k] + (weight > 0 ? joined[target][k] / weight : 0);
      }
      first_points[target] = first_point_[leaders[target]];
    }
    positions = std::move(joined);
    weights = std::move(joined_weights);
    first_point_ = std::move(first_points);
  }

  // Each point's position in `groups`, or -1 if its group is not there.
  std::vector<std::int64_t> labels(const std::vector<std::uint32_t>& groups) {
    std::vector<std::int64_t> result(state_.points.all.count, Claims::kNone);
    for (size_t label = 0; label < groups.size(); ++label)
      result[first_point_[groups[label]]] = label;
    for (size_t point = 0; point < result.size(); ++point)
      result[point] = result[merges_.find(point)];
    return result;
  }

  Points positions;
  std::vector<double> weights;

 private:
  const Field::State& state_;
  UnionFind merges_;
  std::vector<std::uint32_t> first_point_;
};

// If the collapse is over, or `must_end`, joins the groups that are still near and returns true.
bool settle(Swarm& swarm, std::span<const double> scale, std::vector<char> collapsing,
            bool must_end) {
  const auto settled = [&] {
    return must_end || blurring_has_settled(std::ranges::count(collapsing, 1), swarm.size());
  };
  if (!settled()) return false;
  Claims claims(swarm.positions, scale);
  const std::vector<std::uint32_t> leaders = claims.claim_by_rank(swarm.weights, kClusterRadius);
  for (size_t i = 0; i < swarm.size(); ++i) collapsing[i] |= leaders[claims.label(i)] != i;
  if (!settled()) return false;
  swarm.join(leaders, [&](size_t i) { return claims.label(i); });
  return true;
}

}  // namespace

Clusters blurring_mean_shift(const Field& field) {
  const Field::State& state = field.state();
  const std::span<const double> scale = state.voters.scale;
  require_mean_shift_kernel(state.voters.kernel);
  Swarm swarm(state);
  Progress progress(1);
  double share = 0.1;  // the number of steps is not known, so each gets a part of what is left
  for (size_t step = 1;; ++step, share *= 0.9) {
    progress.next(share);
    if (settle(swarm, scale, swarm.shift(), step == kMaxBlurringSteps)) break;
    const RowGroups met = group_by_cell(swarm.positions, scale, kMergeCell);
    swarm.join(met.first_row, [&](size_t i) { return met.group_of_row[i]; });
  }
  progress.rest();
  const std::vector<double> logs = log_density_at(state, swarm.positions);
  std::vector<std::uint32_t> groups = highest_first(logs);
  std::erase_if(groups, [&](std::uint32_t group) { return swarm.weights[group] == 0; });
  return make_clusters(state, swarm.positions, logs, groups, swarm.labels(groups));
}

}  // namespace votefield
