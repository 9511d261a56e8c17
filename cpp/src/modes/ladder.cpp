#include "modes/ladder.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/progress.hpp"
#include "modes/claims.hpp"

namespace votefield {
namespace {

using std::size_t;
using std::uint32_t;

// The weight of the ties that each mode's split cuts. `rank` is by falling prominence.
std::vector<double> cut_ties(const Survey& survey, std::span<const std::int64_t> labels,
                             const ModeTree& tree, std::span<const uint32_t> rank) {
  std::vector<double> cuts(rank.size());
  for (const auto& [from, to] : survey.ties) {
    for (size_t a = labels[from], b = labels[to]; a != b; a = tree.parents[a]) {
      if (rank[a] < rank[b]) std::swap(a, b);
      if (std::cmp_equal(tree.parents[a], b)) cuts[a] += survey.strength(from, to);
    }
  }
  return cuts;
}

Rung make_rung(const Survey& survey, double width, const Clusters& leaves, const ModeTree& tree) {
  constexpr double kUnseenTies = 3;  // so that cutting none off a few points proves little
  const std::vector<uint32_t> order = highest_first(tree.prominences);
  const size_t count = order.size();
  if (count == 1) return {width, {}, {}};
  std::vector<uint32_t> rank(count);
  for (size_t i = 0; i < count; ++i) rank[order[i]] = i;
  const std::vector<double> cuts = cut_ties(survey, leaves.labels, tree, rank);
  std::vector<double> ties(count), shares(count);
  for (const auto& [from, to] : survey.ties) ties[leaves.labels[from]] += survey.strength(from, to);
  for (size_t row = 0; row < leaves.labels.size(); ++row)
    shares[leaves.labels[row]] += survey.weight(row);
  const double mean_tie = std::reduce(ties.begin(), ties.end()) / survey.ties.size();
  const double total = std::reduce(shares.begin(), shares.end());
  for (double& share : shares) share /= total;

  Rung rung{
      width, std::vector<Split>(count - 1), {tree.saddles[order[1]], tree.saddles[order[1] + 1]}};
  for (size_t i = count - 1; i > 0; --i) {
    const size_t mode = order[i], parent = tree.parents[mode];
    const double prominence = tree.prominences[mode] / survey.noise;
    const double fall = 1 - std::sqrt(1 - tree.depths[mode]);
    const double cut = cuts[mode] + kUnseenTies * mean_tie;
    rung.splits[i - 1] = {.prominence = prominence,
                          .depth = tree.depths[mode],
                          .voters = fall > 0 ? std::pow(prominence / fall / 2, 2) : 0,
                          .leak = cut / std::max(2 * std::min(ties[mode], ties[parent]), cut),
                          .share = std::min(shares[mode], shares[parent]),
                          .parted = 2 * shares[mode] * shares[parent]};
    ties[parent] += ties[mode];
    shares[parent] += shares[mode];
  }
  return rung;
}

}  // namespace

std::vector<Rung> climb_ladder(const Survey& survey, double widest) {
  constexpr size_t kMostRungs = 64;
  const double ratio = std::cbrt(2.0);
  std::vector<Rung> rungs;
  Progress progress(1);
  double share = 0.15;  // the number of rungs is not known, and the first ones take longest
  for (double width = survey.finest; rungs.size() < kMostRungs; share *= 0.85) {
    const Field field = survey.field(width);
    progress.next(share / 2);
    const Clusters leaves = mean_shift(field);
    const size_t modes = leaves.modes.count();
    // In many dimensions the first widths leave nearly every point alone, at the highest cost.
    if (modes > 100 && modes > 0.9 * survey.points.count() && width <= widest) {
      width *= ratio;
      continue;
    }
    progress.next(share / 2);
    const ModeTree tree = mode_tree(field, leaves);
    // Nothing changes until the kernel reaches across the empty space between the same few modes.
    const bool idle = !rungs.empty() && rungs.back().splits.size() + 1 == modes &&
                      std::ranges::count(tree.depths, 1.0) + 1 == std::ssize(tree.depths);
    rungs.push_back(make_rung(survey, width, leaves, tree));
    if (modes == 1 || width > widest) break;
    width *= idle ? 2 : ratio;
  }
  return rungs;
}

}  // namespace votefield
