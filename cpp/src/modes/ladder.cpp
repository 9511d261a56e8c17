#include "modes/ladder.hpp"

#include <algorithm>
#include <cmath>

#include "base/progress.hpp"

namespace votefield {
using std::size_t;

double Split::voters() const {
  const double fall = 1 - std::sqrt(1 - depth);
  return fall > 0 ? std::pow(prominence / fall / 2, 2) : 0;
}

std::vector<Split> ranked_splits(const ModeTree& tree) {
  std::vector<Split> splits;
  for (size_t mode = 1; mode < tree.parents.size(); ++mode)
    splits.push_back({tree.prominences[mode], tree.depths[mode]});
  std::ranges::stable_sort(splits, std::greater(), &Split::prominence);
  return splits;
}

std::vector<Rung> climb_ladder(const Survey& survey) {
  constexpr size_t kMostRungs = 64;
  const double ratio = std::cbrt(2.0);
  std::vector<Rung> rungs;
  Progress progress(1);
  double share = 0.15;  // the number of rungs is not known, and the first ones take longest
  for (double width = survey.finest; rungs.size() < kMostRungs; share *= 0.85) {
    const Field field = survey.field(width);
    progress.next(share / 2);
    const Clusters leaves = mean_shift(field);
    progress.next(share / 2);
    const ModeTree tree = mode_tree(field, leaves);
    const size_t modes = tree.parents.size();
    if (modes == 1) {
      rungs.push_back({width, {}, {}});
      break;
    }
    const auto first = std::max_element(tree.prominences.begin() + 1, tree.prominences.end());
    const double* saddle = tree.saddles[first - tree.prominences.begin()];
    // Nothing changes until the kernel reaches across the empty space between the same few modes.
    const bool idle = !rungs.empty() && rungs.back().splits.size() + 1 == modes &&
                      std::ranges::count(tree.depths, 1.0) + 1 == std::ssize(tree.depths);
    rungs.push_back({width, ranked_splits(tree), {saddle, saddle + survey.points.dim}});
    width *= idle ? 2 : ratio;
  }
  return rungs;
}

}  // namespace votefield
