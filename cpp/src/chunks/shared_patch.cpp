#include "chunks/shared_patch.hpp"

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "voting/planner.hpp"

namespace votefield {
namespace {

using std::size_t;

// The box within `reach` bandwidths of `centre`.
Region around(std::span<const double> centre, double reach, std::span<const double> scale) {
  Region region{};
  for (size_t k = 0; k < centre.size(); ++k) {
    region.low[k] = centre[k] - reach / scale[k];
    region.high[k] = centre[k] + reach / scale[k];
  }
  return region;
}

}  // namespace

SharedPatch::SharedPatch(Field outline, const PatchDemand& demand) : outline_(std::move(outline)) {
  // A voter collects at least its own vote. Weights far below the mean are not worth a finer grid.
  constexpr double kOwnVote = 0.9, kLightestServed = 1e-4, kShrink = 0.9, kMayOverflow = 300;
  const Field::State& state = outline_.state();
  const Voters& voters = state.voters;
  const Request request = state.density_request(Payload::values, Finish::scaled);
  if (!Planner::worth_planning(voters, request, HUGE_VAL) || request.log_scale > kMayOverflow ||
      request.rtol < std::sqrt(demand.count) * Patch::kRoundingPerVote) {
    return;
  }
  const double served = std::max(demand.lightest, kLightestServed / demand.count);
  const Planner planner(voters, request, {kOwnVote * served * voters.count()});
  // A bandwidth of room is more than whitening can move a voter out of the hull.
  const Region box = planner.widened(region_of(voters.cloud.box), 1);
  const auto fit = [&](const Region& region) {
    plan_ = planner.price(region, demand.chunk, box, demand.chunk, false);
    if (plan_ && plan_->cells(voters.scale) > demand.most_cells) plan_.reset();
    return plan_.has_value();
  };
  if (fit(box)) {
    covers_voters_ = served == demand.lightest;
    return;
  }
  const std::vector<double> centre = typical_point(voters.cloud.rows);
  double reach = demand.most_cells;
  while (reach > 1 && !fit(around(centre, reach, voters.scale))) reach *= kShrink;
}

std::vector<double> SharedPatch::spread(PointsView points, Weights weights, double share) const {
  const Field::State& state = outline_.state();
  const WeightedPoints chunk(points, weights);
  const Voters voters(state.frame, Kernel::gaussian, state.frame.adopt(chunk.rows(), "points"),
                      chunk.weights, chunk.total_weight);
  const Request request = request_for(voters, Payload::values, Finish::scaled, state.rtol);
  const Patch patch(plan_.value(), voters, request, all_rows(voters, request));
  // All chunks together weigh as much as the outline, whose requests then fit their sum.
  const double factor = share * state.voters.total_weight / chunk.total_weight;
  std::vector<double> grid = result_vector<double>(patch.cells());
  std::ranges::transform(patch.grid(), grid.begin(), [&](double cell) { return cell * factor; });
  return grid;
}

std::vector<double> SharedPatch::answer(std::span<const double> grid, PointsView queries,
                                        bool log) const {
  constexpr size_t kRowsInCache = 1 << 12;
  const Field::State& state = outline_.state();
  const Request request =
      state.density_request(Payload::values, log ? Finish::logarithm : Finish::scaled);
  const Patch patch(plan_.value(), state.voters, grid);
  std::vector<double> results = result_vector<double>(queries.count, NAN);
  const Buffer<double> entered(kRowsInCache * queries.dim);
  std::vector<char> done;
  for (size_t begin = 0; begin < queries.count; begin += kRowsInCache) {
    checkpoint();
    const size_t count = std::min(kRowsInCache, queries.count - begin);
    state.frame.enter({queries[begin], count, queries.dim}, entered.data());
    const Cloud some({entered.data(), count, queries.dim});
    done.assign(count, 0);
    if (some.finite)
      patch.answer(request, some.strided(), {0, count}, done.data(), &results[begin]);
  }
  return results;
}

}  // namespace votefield
