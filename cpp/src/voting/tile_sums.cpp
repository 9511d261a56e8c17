#include "voting/tile_sums.hpp"

#include <algorithm>
#include <optional>

#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "voting/kernel.hpp"

namespace votefield {
namespace {

using std::size_t;

// Runs `visit(summer, leaf, worker)` for each leaf of `queries`.
template <class Visit>
void for_each_leaf(const SortedVotes& votes, const Tree& queries, const Visit& visit) {
  constexpr double kPairsWorthThreads = 1e5;
  const std::vector<std::uint32_t> leaves = queries.leaves();
  const bool small = 1.0 * queries.size() * votes.sorted.tree.size() < kPairsWorthThreads;
  const size_t grain = small ? leaves.size() : std::clamp<size_t>(leaves.size() / 256, 1, 16);
  std::vector<std::optional<TileSummer>> summers(small ? 1 : worker_count());
  parallel_for(ceil_div(leaves.size(), grain), [&](size_t task, size_t worker) {
    if (!summers[worker]) summers[worker].emplace(votes);
    for (size_t i = task * grain; i < std::min(leaves.size(), (task + 1) * grain); ++i) {
      visit(*summers[worker], queries.nodes()[leaves[i]], worker);
    }
  });
}

// The density at the voters themselves, with each pair computed once. The cutoff is fixed in
// advance, from the least that a point can collect: its own vote. Votes cast back are added in
// fixed point, so that the result does not depend on which thread made them.
bool sum_mutually(const SortedVotes& votes, double* out) {
  const Tree& tree = votes.sorted.tree;
  const double* weights = votes.sorted.weights.data();
  const double total = votes.voters.total_weight, ballots_per_weight = 0x1p62 / total;
  const double allowed = TileSummer::skip_tolerance(votes.request) / 2 *
                         *std::min_element(weights, weights + tree.size());
  if (tree.nodes().size() / ballots_per_weight > allowed) return false;

  std::vector<std::vector<std::int64_t>> ballots(worker_count());
  const double count = tree.size();
  Progress progress(count * count / 2);
  for_each_leaf(votes, tree, [&](TileSummer& summer, const Tree::Node& leaf, size_t worker) {
    ballots[worker].resize(tree.size());
    summer.exchange(leaf, std::log(total / allowed), out, ballots[worker].data(),
                    ballots_per_weight);
    progress.advance(leaf.size() * (count - leaf.begin));
  });
  const Finisher finish(votes.request);
  for (size_t slot = 0; slot < tree.size(); ++slot) {
    std::int64_t received = 0;
    for (const auto& from_worker : ballots) received += from_worker.empty() ? 0 : from_worker[slot];
    const double sum = out[slot] + received / ballots_per_weight;
    finish(&sum, 0, 1, out + slot);
  }
  return true;
}

// In few dimensions the fixed cutoff, or the loss of stand-ins, costs more than symmetry saves.
bool symmetry_pays(const SortedVotes& votes, const Tree& queries) {
  const Request& request = votes.request;
  if (&queries != &votes.sorted.tree || request.has_slopes() || request.values.data) return false;
  if (queries.nodes().size() == 1) return false;
  const bool prunes_well = votes.voters.kernel == Kernel::gaussian ||
                           is_linear_in_u(votes.voters.kernel) || queries.dim() == 1;
  return queries.dim() > Tree::kFewDimensions || !prunes_well;
}

}  // namespace

void sum_tiles(const SortedVotes& votes, const Tree& queries, std::span<const char> done,
               double* out) {
  const size_t pending = std::ranges::count(done, 0);
  if (pending == 0) return;
  if (pending == queries.size() && symmetry_pays(votes, queries) && sum_mutually(votes, out))
    return;
  Progress progress(pending);
  for_each_leaf(votes, queries, [&](TileSummer& summer, const Tree::Node& leaf, size_t) {
    std::uint32_t slots[Tree::kMaxLeaf];
    size_t count = 0;
    for (std::uint32_t slot = leaf.begin; slot < leaf.end; ++slot) {
      slots[count] = slot;
      count += !done[slot];
    }
    if (count == 0) return;
    summer.answer(queries, {slots, count}, out);
    progress.advance(count);
  });
}

}  // namespace votefield
