#include "voting/engine.hpp"

#include <algorithm>
#include <optional>
#include <string_view>

#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "voting/planner.hpp"
#include "voting/tile_sums.hpp"

namespace votefield {
namespace {

using std::size_t;

// The faintest sums that a patch is built for, in voters of average weight. A single patch must
// serve a lone point, since any query that it fails costs a tree. Once there is a tree, faint sums
// are cheap to make directly, except in the near tails of large data: those get a finer patch.
constexpr double kLoneVoter = 0.9, kSparse = 16, kNearTail = 1e-9;

constexpr size_t kQueriesPerTask = 2048;

void answer_in_parallel(const Patch& patch, const Request& request, Strided queries, Range rows,
                        char* done, double* out) {
  parallel_ranges(rows.size(), kQueriesPerTask, [&](size_t begin, size_t end) {
    patch.answer(request, queries, {rows.begin + begin, rows.begin + end}, done, out);
  });
}

void answer_from_cover(const Cover& cover, const Request& request, const Cloud& queries, char* done,
                       double* out) {
  const size_t dim = queries.rows.dim, grain = cover.size() > 1 ? 256 : kQueriesPerTask;
  parallel_ranges(queries.rows.count, grain, [&](size_t begin, size_t end) {
    const Box box =
        cover.size() > 1 ? Cloud({queries.rows[begin], end - begin, dim}).box : queries.box;
    for (const Patch& patch : cover) {
      bool overlaps = true;
      for (size_t k = 0; k < dim; ++k) {
        overlaps &= box.low[k] <= patch.region().high[k] && box.high[k] >= patch.region().low[k];
      }
      if (overlaps) patch.answer(request, queries.strided(), {begin, end}, done, out);
    }
  });
}

// Runs `use(index, patch)` for each placement: large ones in turn on all threads, then small ones
// side by side.
template <class Use>
void build_patches(const SortedVotes& votes, const std::vector<Planner::Placement>& placements,
                   const Use& use) {
  double total = 0;
  for (const auto& placement : placements) total += placement.plan.cost;
  Progress progress(total);
  const auto build = [&](size_t index) {
    const PatchPlan& plan = placements[index].plan;
    use(index, Patch(plan, votes.voters, votes.request, rows_in(votes, plan.voters)));
    progress.advance(plan.cost);
  };
  constexpr double kAlwaysLarge = 2e7;  // which also bounds the memory of patches side by side
  const double large = std::min(kAlwaysLarge, total / (2 * worker_count()));
  std::vector<size_t> small;
  for (size_t index = 0; index < placements.size(); ++index) {
    placements[index].plan.cost > large ? build(index) : small.push_back(index);
  }
  std::ranges::sort(small, std::greater(),
                    [&](size_t index) { return placements[index].plan.cost; });
  parallel_for(small.size(), [&](size_t task, size_t) { build(small[task]); });
}

// Then no query is in the tails.
bool each_collects_own_vote(const Voters& voters, const Request& request, const Cloud& queries) {
  return &queries == &voters.cloud && voters.weights.empty() && !request.values.data &&
         !request.has_slopes();
}

std::vector<std::uint32_t> rows_not(const std::vector<char>& marked) {
  std::vector<std::uint32_t> rows;
  const std::string_view flags(marked.data(), marked.size());  // whose find is memchr
  for (size_t at = 0; (at = flags.find('\0', at)) != flags.npos; ++at) rows.push_back(at);
  return rows;
}

void sum_with_trees(const Voters& voters, const Request& request, const Cloud& queries,
                    bool keep_tree, double* out) {
  constexpr size_t kTooFewToSortFor = 32;
  const bool at_voters = &queries == &voters.cloud;
  std::optional<VoterTree> unsorted;
  if (!keep_tree && !at_voters && queries.rows.count <= kTooFewToSortFor) {
    unsorted = voters.make_tree(false);
  }
  const SortedVotes votes(voters, unsorted ? *unsorted : voters.sorted(), request);
  std::optional<Tree> own_tree;
  const Tree& tree = at_voters ? votes.sorted.tree : own_tree.emplace(queries, voters.scale);
  const Buffer<double> by_slot(tree.size() * request.outputs);
  std::vector<char> done(tree.size());

  Progress progress(1);
  std::vector<Planner::Outlook> outlooks = {{.faintest = kSparse}};
  if (!each_collects_own_vote(voters, request, queries))
    outlooks.push_back({.faintest = kNearTail});
  // A gradient's terms are short inside a cluster much tighter than the bandwidth.
  if (request.payload == Payload::gradient)
    outlooks.push_back({.faintest = 1e-2, .sharpening = 1024});
  for (size_t round = 0; round < outlooks.size() && !unsorted; ++round) {
    if (!Planner::worth_planning(voters, request, std::ranges::count(done, 0))) break;
    const auto placements = Planner(voters, request, outlooks[round]).place(tree, done);
    if (placements.empty()) break;
    progress.next(round == 0 ? 0.5 : 0);
    build_patches(votes, placements, [&](size_t index, const Patch& patch) {
      answer_in_parallel(patch, request, tree.columns(), placements[index].slots, done.data(),
                         by_slot.data());
    });
  }
  progress.rest();
  sum_tiles(votes, tree, done, by_slot.data());
  tree.distribute(by_slot.data(), request.outputs, out);
}

// The same for some `rows` of the queries, each to its own row of `out`.
void sum_rows_with_trees(const Voters& voters, const Request& request, PointsView queries,
                         const std::vector<std::uint32_t>& rows, bool keep_tree, double* out) {
  const size_t width = request.outputs;
  const Buffer<double> results(rows.size() * width);
  sum_with_trees(voters, request, Cloud(queries, rows), keep_tree, results.data());
  for (size_t i = 0; i < rows.size(); ++i) {
    std::copy_n(&results[i * width], width, out + rows[i] * width);
  }
}

// Finishes a density at the voters after a patch has answered their `core`, without sorting them
// all: beside a query's own vote, those deep inside the core are negligible outside it. Returns
// false if the patch left out some queries in the core.
bool sum_outside_core(const Voters& voters, Request request, const Planner& planner,
                      const Region& core, const std::vector<char>& done, double* out) {
  request.rtol /= 2;
  const Region deep =
      planner.widened(core, -std::sqrt(2 * std::log(voters.total_weight / request.rtol)));
  const PointsView rows = voters.cloud.rows;
  std::vector<char> is_deep = result_vector<char>(rows.count);
  parallel_ranges(rows.count, 1 << 15, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) is_deep[row] = contains(deep, rows[row], rows.dim);
  });
  const std::vector<std::uint32_t> rest = rows_not(done);
  if (std::ranges::any_of(rest, [&](size_t row) { return contains(core, rows[row], rows.dim); }))
    return false;
  if (rest.empty()) return true;

  const Voters outer(voters, Cloud(rows, rows_not(is_deep)));
  request.gauges = {{0, outer.total_weight}};
  sum_rows_with_trees(outer, request, rows, rest, true, out);
  return true;
}

}  // namespace

Request request_for(const Voters& voters, Payload payload, Finish finish, double rtol) {
  Request request;
  request.payload = payload;
  request.finish = finish;
  request.rtol = std::min(rtol, 0.01);  // the error bounds neglect products of errors
  request.outputs = request.has_slopes() ? voters.dim() : 1;
  request.gauges = {{0, voters.total_weight}};
  return request;
}

Cover make_cover(const Voters& voters, const Request& request, double visits) {
  Cover cover;
  if (!Planner::worth_planning(voters, request, visits * voters.count())) return cover;
  const Planner planner(voters, request, {kLoneVoter, visits});
  if (const auto plan = planner.single_patch(region_of(voters.cloud.box), voters.count())) {
    cover.emplace_back(*plan, voters, request, all_rows(voters, request));
    return cover;
  }
  auto placements = planner.place(voters.sorted().tree, {});
  // Memory stays linear in the points; the patches that serve the most of them for it are kept.
  const auto cells = [&](const Planner::Placement& placed) {
    return placed.plan.cells(voters.scale);
  };
  std::ranges::stable_sort(placements, std::less(), [&](const Planner::Placement& placed) {
    return cells(placed) / placed.slots.size();
  });
  double room = std::max(0x1p26, 4.0 * voters.count() * voters.dim());
  const auto first_unaffordable = std::ranges::find_if(
      placements, [&](const Planner::Placement& placed) { return (room -= cells(placed)) < 0; });
  placements.erase(first_unaffordable, placements.end());

  std::vector<std::optional<Patch>> built(placements.size());
  build_patches(SortedVotes(voters, voters.sorted(), request), placements,
                [&](size_t index, Patch&& patch) { built[index] = std::move(patch); });
  for (auto& patch : built) cover.push_back(std::move(*patch));
  return cover;
}

void sum_votes(const Voters& voters, const Request& request, const Cloud& queries,
               const Cover* cover, double* out) {
  const size_t count = queries.rows.count;
  if (count == 0) return;
  std::vector<char> done;
  if (cover && !cover->empty()) {
    done = result_vector<char>(count);
    answer_from_cover(*cover, request, queries, done.data(), out);
  } else if (Planner::worth_planning(voters, request, count)) {
    const Planner planner(voters, request, {kLoneVoter});
    auto plan = planner.single_patch(region_of(queries.box), count);
    std::optional<PatchPlan> core;
    if (each_collects_own_vote(voters, request, queries) &&
        (!plan || plan->cells(voters.scale) > count / 2)) {
      core = planner.core_patch();
    }
    const bool core_only = core && (!plan || 1.5 * core->cost < plan->cost);
    if (core_only) plan = core;
    if (plan) {
      done = result_vector<char>(count);
      answer_in_parallel(Patch(*plan, voters, request, all_rows(voters, request)), request,
                         queries.strided(), {0, count}, done.data(), out);
      if (core_only && sum_outside_core(voters, request, planner, plan->queries, done, out)) return;
    }
  }
  if (done.empty()) return sum_with_trees(voters, request, queries, cover, out);

  const std::vector<std::uint32_t> rest = rows_not(done);
  if (!rest.empty()) sum_rows_with_trees(voters, request, queries.rows, rest, cover, out);
}

}  // namespace votefield
