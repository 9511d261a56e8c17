#include "modes/automatic.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/progress.hpp"
#include "base/require.hpp"
#include "modes/claims.hpp"
#include "modes/ladder.hpp"
#include "modes/projection.hpp"
#include "modes/significance.hpp"
#include "voting/kernel.hpp"
#include "voting/tree.hpp"

// Noise gives modes of every prominence up to its largest, and other ones at each bandwidth. Real
// clusters stand clear of the next mode, and do so at one bandwidth after another.

namespace votefield {
namespace {

using std::size_t;

// Prominences below the first are no sign of a cluster, and above the second seldom chance.
constexpr double kFaint = 1, kSure = 4;
// Modes beyond the clusters that a tree should have, so that it can be cut finer.
constexpr size_t kSpareModes = 3;

// The most prominent splits of a rung, taken as the real ones.
struct Candidate {
  double width = 0;
  size_t splits = 0;
  /// The prominence of the weakest split kept, and of what is left out.
  double above = 0, below = 0;
  /// The shallowest valley, the faintest mode and the worst leak among the splits kept.
  double depth = 1, voters = 0, leak = 0;
  /// The least leak among those left out.
  double next_leak = 0;
  /// The share of all pairs of points that are in different clusters.
  double parted = 0;
  bool has_spare_modes = false;

  // Clusters stand clear of the next mode, are cut apart cheaply, and cannot be cut cheaply again.
  // Coarse rungs count less: they blur every shape into a few lumps, all of them stable. So does
  // cutting off a few outliers, which is stable at any bandwidth.
  double support() const {
    const double clearance = std::log(above / below) * std::sqrt(std::min(above, kSure));
    return clearance * next_leak / std::sqrt(leak) * std::min(parted, 0.25) /
           std::pow(voters + 10, 2);
  }
  std::pair<bool, double> merit() const {
    return {has_spare_modes, (above - below) * depth * depth};
  }
};

// Element i keeps i + 1 splits.
std::vector<Candidate> candidates_of(const Rung& rung, size_t points) {
  constexpr double kLeakWithin = 0.3;  // about that of a cut through the middle of a few points
  constexpr double kHandful = 10;
  const std::vector<Split>& splits = rung.splits;
  std::vector<double> least_leak_from(splits.size() + 1, kLeakWithin);
  for (size_t i = splits.size(); i-- > 0;)
    least_leak_from[i] = std::min(least_leak_from[i + 1], splits[i].leak);

  std::vector<Candidate> found;
  Candidate next{.width = rung.width};
  for (const Split& split : splits) {
    if (split.prominence <= kFaint || split.is_stray()) break;
    const size_t left = splits.size() - ++next.splits;
    next.above = split.prominence;
    next.below = std::max(left ? splits[next.splits].prominence : 0, kFaint);
    next.depth = std::min(next.depth, split.depth);
    // A handful of outliers says nothing of how coarse the rung is.
    if (found.empty() || (split.voters < next.voters && split.share * points >= kHandful))
      next.voters = split.voters;
    next.parted += split.parted;
    next.leak = std::max(next.leak, split.leak);
    next.next_leak = least_leak_from[next.splits];
    next.has_spare_modes = left >= kSpareModes;
    found.push_back(next);
  }
  return found;
}

// The number of clusters with the most support over an unbroken run of rungs, at its best rung.
Candidate most_stable(std::span<const Rung> rungs, size_t points) {
  constexpr double kLeastGap = 1.04, kMostDrift = 0.2;
  struct Run {
    double support = 0;
    Candidate best;
  };
  std::vector<Run> runs;
  Run winner;
  for (const Rung& rung : rungs) {
    const std::vector<Candidate> candidates = candidates_of(rung, points);
    runs.resize(candidates.size());
    for (size_t i = 0; i < runs.size(); ++i) {
      const Candidate& candidate = candidates[i];
      Run& run = runs[i];
      if (candidate.above < kLeastGap * candidate.below) {
        run = {};
        continue;
      }
      // As many clusters as before, but not the same ones.
      if (std::abs(std::log(candidate.parted / run.best.parted)) > kMostDrift) run = {};
      run.support += candidate.support();
      if (candidate.merit() > run.best.merit()) run.best = candidate;
      if (run.support > winner.support) winner = run;
    }
  }
  return winner.best;
}

// One cluster is shown at the first bandwidth that has smoothed most of its noise away.
Candidate single_cluster(const Survey& survey, std::span<const Rung> rungs) {
  const auto is_calm = [&](const Rung& rung) {
    const size_t crowds = rung.splits.size() - std::ranges::count_if(rung.splits, &Split::is_stray);
    return crowds <= kSpareModes && rung.splits.size() <= kSpareModes + survey.points.count() / 100;
  };
  return {.width = std::find_if(rungs.begin(), rungs.end() - 1, is_calm)->width, .below = HUGE_VAL};
}

Candidate best_of(const Survey& survey, double narrowest, double widest) {
  const std::vector<Rung> rungs = climb_ladder(survey, narrowest, widest);
  Candidate best;
  if (has_significant_valley(survey, rungs)) best = most_stable(rungs, survey.points.count());
  return best.splits > 0 ? best : single_cluster(survey, rungs);
}

// In the coordinates that the survey was given.
std::vector<double> widths_of(const Survey& survey, const Candidate& candidate) {
  std::vector<double> widths = survey.widths(candidate.width);
  for (size_t k = 0; k < widths.size(); ++k) widths[k] *= survey.units[k];
  return widths;
}

struct Choice {
  /// The H of a Gaussian kernel.
  Points bandwidth;
  /// The number of axes along which it tells points apart.
  size_t dim;
  Candidate candidate;
  double noise, thinning;
};

// `best`, unless the principal axes hint at more clusters and a search along them finds more.
Choice settle(const Survey& survey, const Candidate& best) {
  if (const Projection projection(survey); projection.leading() > best.splits) {
    const Points seen = projection.points();
    const Survey view({seen, survey.given_weights()}, seen.count());
    if (const Candidate other = best_of(view, 0, HUGE_VAL); other.splits > best.splits) {
      return {projection.bandwidth(widths_of(view, other)), seen.dim, other, view.noise,
              survey.thinning};
    }
  }
  const std::vector<double> widths = widths_of(survey, best);
  const size_t dim = widths.size();
  Points matrix{std::vector<double>(dim * dim), dim};
  for (size_t k = 0; k < dim; ++k) matrix[k][k] = widths[k] * widths[k];
  return {std::move(matrix), dim, best, survey.noise, survey.thinning};
}

Choice choose(const WeightedPoints& points, const Census* census = nullptr) {
  const bool few_dimensions = points.all.dim <= Tree::kFewDimensions;
  const size_t last_size = few_dimensions ? kLargestSurvey : 48'000, first_size = last_size / 16;
  constexpr size_t kFewInCluster = 64;
  Progress progress(1);
  // What the last, smaller sample chose; the width is along the first axis, in the caller's unit.
  double last_width = 0;
  size_t last_splits = 0;
  for (size_t size = first_size;; size *= 4) {
    progress.next(size == first_size ? 0.7 : 0.1);
    const Survey survey(points, size, census);
    const double near = last_width / survey.units[0];
    const Candidate best = best_of(survey, near / 3, near > 0 ? near : HUGE_VAL);
    last_width = best.width * survey.units[0];
    // So many clusters may each be too faint in this sample.
    if (std::exchange(last_splits, best.splits) != best.splits &&
        kFewInCluster * best.splits > size && size < std::min(points.rows().count, last_size)) {
      continue;
    }
    progress.rest();
    return settle(survey, best);
  }
}

// The clusters that the sample showed, and any isolated ones that were too small to show in it.
size_t count_clusters(const ModeTree& tree, const Choice& choice) {
  constexpr double kBeyondChance = 8, kIsolated = 0.9;
  const double noise = std::sqrt(1 + (choice.noise * choice.noise - 1) * choice.thinning);
  const double shown = choice.candidate.below * choice.noise * std::sqrt(choice.thinning);
  size_t clusters = 1, expected = choice.candidate.splits;
  const std::vector<std::uint32_t> order = highest_first(tree.prominences);
  for (const std::uint32_t mode : std::span(order).subspan(1)) {
    const double prominence = tree.prominences[mode];
    const bool missed = choice.thinning > 1 && tree.depths[mode] > kIsolated &&
                        prominence > kBeyondChance * noise && (prominence < shown || expected == 0);
    if (!missed && expected == 0) break;
    expected -= !missed;
    ++clusters;
  }
  return clusters;
}

// Going by the prominence, not the count, lets the caller repeat the result even with ties.
double choose_prominence(const ModeTree& tree, const Choice& choice) {
  return cut(tree, {}, count_clusters(tree, choice)).prominence;
}

void require_usable(PointsView points) {
  constexpr double kLargest = 1e150;
  constexpr size_t kFewPoints = 10;
  const Cloud cloud(points);
  if (!cloud.finite) require_finite(points, "points");
  require(points.count >= std::min(points.dim, kFewPoints), "points has shape (", points.count,
          ", ", points.dim, "): so few points in ", points.dim,
          " dimensions cannot give a bandwidth. One row is one point; try points.T.");
  for (size_t k = 0; k < points.dim; ++k) {
    require(cloud.box.high[k] - cloud.box.low[k] <= kLargest,
            "points is too spread out: it spans more than ", kLargest, " along axis ", k,
            ". Rescale it, or drop the values that mark missing data.");
  }
}

// The matrix H at which `kernel` smooths as the chosen Gaussian does.
Points bandwidth_for(const Choice& choice, Kernel kernel) {
  Points matrix = choice.bandwidth;
  for (size_t k = 0; k < matrix.dim; ++k) {
    require(matrix[k][k] > 1e-298, "points has too little spread along axis ", k,
            " for a bandwidth to be squared. Rescale it.");
  }
  const double variance = axis_variance(kernel, choice.dim);
  for (double& entry : matrix.values) entry /= variance;
  return matrix;
}

}  // namespace

AutoChoice choose_from_sample(PointsView sample, Weights weights, const Census& census) {
  const WeightedPoints weighted(sample, weights);
  require(weighted.rows().count == census.rows.size(), "census needs one row a weighted point.");
  require_usable(sample);
  const Choice choice = choose(weighted, &census);
  return {bandwidth_for(choice, Kernel::gaussian),
          [choice](const ModeTree& tree) { return choose_prominence(tree, choice); }};
}

AutoClusters auto_mean_shift(PointsView points, const AutoOptions& options) {
  require_mean_shift_kernel(options.kernel);
  const WeightedPoints weighted(points, options.weights);
  require_usable(points);
  Progress progress(1);
  const double share = 1 / (1 + points.count / 1e5);
  progress.next(0.9 * share);
  const Choice choice = choose(weighted);

  Field field(points, {bandwidth_for(choice, options.kernel), options.kernel, options.weights});
  progress.next(0.8 - 0.75 * share);
  Clusters leaves = options.blurring ? blurring_mean_shift(field) : mean_shift(field);
  progress.rest();
  ModeTree tree = mode_tree(field, leaves);
  Level level = merge_modes(tree, leaves.labels, choose_prominence(tree, choice));
  return {std::move(field), std::move(leaves), std::move(tree), std::move(level)};
}

}  // namespace votefield
