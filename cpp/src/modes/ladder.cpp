#include "modes/ladder.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "base/parallel.hpp"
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

// In many dimensions the first widths leave nearly every point alone, at the highest cost. Those
// give no rung.
std::optional<Rung> rung_at(const Survey& survey, double width, bool may_skip) {
  const Field field = survey.field(width);
  const Clusters leaves = mean_shift(field);
  const size_t modes = leaves.modes.count();
  if (may_skip && modes > 100 && modes > 0.9 * survey.points.count()) return {};
  return make_rung(survey, width, leaves, mode_tree(field, leaves));
}

// Nothing changes until the kernel reaches across the empty space between the same few modes.
bool is_idle(std::span<const Rung> rungs) {
  return rungs.size() > 1 && rungs.back().splits.size() == rungs.end()[-2].splits.size() &&
         std::ranges::all_of(rungs.back().splits, [](const Split& s) { return s.depth == 1; });
}

}  // namespace

std::vector<Rung> climb_ladder(const Survey& survey, double narrowest, double widest) {
  constexpr size_t kMostRungs = 64;
  // A rung in few dimensions is many short steps, too short to share among threads.
  const size_t batch = survey.points.dim <= Tree::kFewDimensions ? 6 : 1;
  std::vector<Rung> rungs;
  Progress progress(1);
  // The number of rungs is not known, and the first ones take longest.
  double width = std::max(survey.finest, narrowest), left = 1;
  while (rungs.size() < kMostRungs) {
    const double ratio = is_idle(rungs) ? 2 : std::cbrt(2.0);
    std::vector<double> widths;
    for (size_t i = 0; i < batch && (i == 0 || widths.back() <= widest); ++i, width *= ratio)
      widths.push_back(width);
    std::vector<std::optional<Rung>> found(widths.size());
    parallel_for(widths.size(), [&](size_t i, size_t) {
      found[i] = rung_at(survey, widths[i], widths[i] <= widest);
    });
    for (std::optional<Rung>& rung : found) {
      progress.advance(0.15 * left);
      left *= 0.85;
      if (!rung) continue;
      rungs.push_back(std::move(*rung));
      if (rungs.back().splits.empty() || rungs.back().width > widest) return rungs;
    }
  }
  return rungs;
}

}  // namespace votefield
