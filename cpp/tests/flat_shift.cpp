// scikit-learn's mean shift from C++ alone.

#include "votefield/flat_shift.hpp"

#include <cstdio>
#include <vector>

int main() {
  using Labels = std::vector<std::int64_t>;
  const std::vector<double> values = {0, 1, 2, 9}, others = {4.9, 5.1};
  const votefield::PointsView points{values.data(), 4, 1};

  const auto clusters = votefield::flat_mean_shift(
      points, {.bandwidth = 2, .seeds = votefield::bin_seeds(points, 2)});
  const bool found =
      clusters.centres.values == std::vector<double>{1, 9} && clusters.labels == Labels{0, 0, 0, 1};
  const bool nearest =
      votefield::nearest_centres({others.data(), 2, 1}, clusters.centres) == Labels{0, 1};
  const bool radius = votefield::mean_window_radius(points, 2) == 2.5;
  std::printf("clusters %d, nearest %d, radius %d\n", found, nearest, radius);
  return found && nearest && radius ? 0 : 1;
}
