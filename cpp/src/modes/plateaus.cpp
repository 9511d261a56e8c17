#include "modes/plateaus.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.hpp"
#include "base/union_find.hpp"
#include "modes/claims.hpp"
#include "modes/clusters.hpp"
#include "voting/kernel.hpp"

namespace votefield {
namespace {

using std::size_t;
using std::uint32_t;
using Links = std::vector<std::pair<uint32_t, uint32_t>>;

// Differences in log density: one that the given values may have by error, and one too small to be
// a dip, with the accuracy needed to tell.
constexpr double kMaybeLevel = 3e-6, kLevel = 1e-7, kLevelRtol = 1e-9;

// The links whose ends and midpoint are all level.
Links level_links(const Field::State& state, PointsView modes, Links links) {
  Points probes{{}, modes.dim};
  for (const auto& [a, b] : links) {
    for (const double share : {0.0, 0.5, 1.0}) {
      for (size_t k = 0; k < modes.dim; ++k) {
        probes.values.push_back(modes[a][k] + share * (modes[b][k] - modes[a][k]));
      }
    }
  }
  const std::vector<double> logs = log_density_at(state, probes, kLevelRtol);
  Links level;
  for (size_t i = 0; i < links.size(); ++i) {
    const auto [low, high] = std::minmax({logs[3 * i], logs[3 * i + 1], logs[3 * i + 2]});
    if (high - low < kLevel) level.push_back(links[i]);
  }
  return level;
}

// Replaces each root by the member nearest to the mean of its set.
void choose_central(PointsView modes, std::span<const double> scale, std::vector<uint32_t>& roots) {
  Points sums{std::vector<double>(modes.count * modes.dim), modes.dim};
  std::vector<double> counts(modes.count), nearest(modes.count, HUGE_VAL);
  for (size_t row = 0; row < modes.count; ++row) {
    ++counts[roots[row]];
    for (size_t k = 0; k < modes.dim; ++k) sums[roots[row]][k] += modes[row][k];
  }
  std::vector<uint32_t> central(modes.count);
  for (size_t row = 0; row < modes.count; ++row) {
    const uint32_t root = roots[row];
    double u = 0;
    for (size_t k = 0; k < modes.dim; ++k)
      u += std::pow((modes[row][k] - sums[root][k] / counts[root]) * scale[k], 2);
    if (u < nearest[root]) nearest[root] = u, central[root] = row;
  }
  for (uint32_t& root : roots) root = central[root];
}

}  // namespace

std::vector<uint32_t> join_plateaus(const Field::State& state, PointsView modes,
                                    std::span<const double> logs) {
  std::vector<uint32_t> roots(modes.count), candidates;
  std::iota(roots.begin(), roots.end(), 0u);
  for (size_t row = 0; row < modes.count; ++row) {
    const bool level = (row > 0 && logs[row - 1] - logs[row] < kMaybeLevel) ||
                       (row + 1 < modes.count && logs[row] - logs[row + 1] < kMaybeLevel);
    if (level) candidates.push_back(row);
  }
  if (candidates.empty()) return roots;

  const std::span<const double> scale = state.voters.scale;
  const Cloud cloud(modes, candidates);
  const Tree tree(cloud, scale);
  std::vector<uint32_t> mode_of_slot(tree.size());
  const std::vector<uint32_t> slots = tree.slot_of_each_row();
  for (size_t row = 0; row < slots.size(); ++row) mode_of_slot[slots[row]] = candidates[row];
  UnionFind joined(modes.count);
  // Short links come first: along a curved ridge, the midpoint of a long one is off the crest.
  for (const double deviations : {0.04, 0.2, kPlateauReach}) {
    const double radius = deviations * std::sqrt(axis_variance(state.voters.kernel, modes.dim));
    UnionFind hoped = joined;
    Links links;
    for (const uint32_t a : candidates) {
      if (a % 64 == 0) checkpoint();
      visit_slots_near(tree, scale, modes[a], radius, [&](size_t slot) {
        const uint32_t b = mode_of_slot[slot];
        if (std::abs(logs[a] - logs[b]) > kMaybeLevel || hoped.find(a) == hoped.find(b)) return;
        hoped.attach(hoped.find(b), a);
        links.emplace_back(a, b);
      });
    }
    for (const auto& [a, b] : level_links(state, modes, std::move(links)))
      joined.attach(joined.find(b), a);
  }
  for (uint32_t& root : roots) root = joined.find(root);
  choose_central(modes, scale, roots);
  return roots;
}

}  // namespace votefield
