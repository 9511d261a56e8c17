// Automatic clustering through the public header.

#include <cstdio>
#include <random>

#include "votefield/mean_shift.hpp"

namespace vf = votefield;

int main() {
  std::mt19937_64 random(0);
  std::normal_distribution normal;
  vf::Points points{{}, 2};
  for (const double centre : {0, 0, 0, 12, 12, 40}) {
    for (int i = 0; i < 200; ++i)
      points.values.insert(points.values.end(), {centre + normal(random), 1e4 * normal(random)});
  }
  using Sizes = std::vector<std::int64_t>;
  const auto [field, leaves, tree, level] = vf::auto_mean_shift(points);
  const vf::Field again(points, {.bandwidth = field.bandwidth()});
  const vf::Clusters modes = vf::mean_shift(again);
  const vf::Level repeated =
      vf::merge_modes(vf::mode_tree(again, modes), modes.labels, level.prominence);
  const bool passed = level.sizes == Sizes{600, 400, 200} && repeated.labels == level.labels &&
                      vf::cut(tree, leaves.labels, 2).sizes == Sizes{600, 600};
  if (!passed) std::puts("FAILED: automatic clustering");
  return !passed;
}
