#include "votefield/flat_shift.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "base/require.hpp"
#include "modes/claims.hpp"
#include "modes/flat_windows.hpp"
#include "modes/nearest_centres.hpp"
#include "voting/row_groups.hpp"

namespace votefield {
namespace {

using std::size_t;

void append(Points& rows, const double* row) {
  rows.values.insert(rows.values.end(), row, row + rows.dim);
}

// Positions, each with the count of the window that led there.
struct Stops {
  Points positions;
  std::vector<double> counts;

  void add(const double* position, double count) {
    append(positions, position);
    counts.push_back(count);
  }
};

// Seeds whose windows held the same points differ by rounding only, and go on as one.
void drop_repeats(Stops& stops, double bandwidth) {
  constexpr double kSame = 0x1p-36;
  const size_t dim = stops.positions.dim;
  const RowGroups groups =
      bandwidth > 0 ? group_by_cell(stops.positions, std::vector(dim, 1 / bandwidth), kSame)
                    : group_equal_rows(stops.positions);
  size_t kept = 0;
  for (const size_t row : groups.first_row) {
    for (size_t k = 0; k < dim; ++k) stops.positions[kept][k] = stops.positions[row][k];
    stops.counts[kept++] = stops.counts[row];
  }
  stops.positions.values.resize(kept * dim);
  stops.counts.resize(kept);
}

// The windows' sums at the starts, after those whose windows are empty have fallen back.
Points first_sums(FlatWindows& windows, Points& starts, const Points& fallbacks) {
  const size_t dim = starts.dim;
  Points sums = windows.sums_at(starts), again{{}, dim};
  std::vector<size_t> rows;
  for (size_t row = 0; row < fallbacks.count(); ++row) {
    if (sums[row][dim] > 0) continue;
    rows.push_back(row);
    append(again, fallbacks[row]);
  }
  if (rows.empty()) return sums;
  const Points found = windows.sums_at(again);
  for (size_t i = 0; i < rows.size(); ++i) {
    std::copy(again[i], again[i + 1], starts[rows[i]]);
    std::copy(found[i], found[i + 1], sums[rows[i]]);
  }
  return sums;
}

// Moves all seeds step by step, and returns where they stopped.
Stops climb(const CountedTree& points, Seeds seeds, const FlatShiftOptions& options,
            size_t& iteration) {
  const size_t dim = points.tree.dim();
  FlatWindows windows(points, options.bandwidth);
  Progress progress(seeds.starts.count());
  Points sums = first_sums(windows, seeds.starts, seeds.fallbacks);
  Stops going{std::move(seeds.starts), {}}, stopped{{{}, dim}, {}};
  going.counts.resize(going.positions.count());
  for (iteration = 0;; ++iteration) {
    const size_t before = going.counts.size();
    size_t kept = 0;
    for (size_t row = 0; row < before; ++row) {
      double* mean = sums[row];
      const double count = mean[dim];
      if (count == 0) {
        // After the first step, only rounding can empty a window.
        if (iteration > 0) stopped.add(going.positions[row], going.counts[row]);
        continue;
      }
      for (size_t k = 0; k < dim; ++k) {
        mean[k] = options.bandwidth > 0 ? mean[k] / count : going.positions[row][k];
      }
      const double step = std::sqrt(squared_distance(mean, going.positions[row], dim));
      if (step <= 1e-3 * options.bandwidth || iteration == options.max_iterations) {
        stopped.add(mean, count);
        continue;
      }
      for (size_t k = 0; k < dim; ++k) going.positions[kept][k] = mean[k];
      going.counts[kept++] = count;
    }
    if (kept == 0) return stopped;
    going.positions.values.resize(kept * dim);
    drop_repeats(going, options.bandwidth);
    progress.advance(before - going.counts.size());
    sums = windows.sums_at(going.positions);
  }
}

// Fullest first, and of equally full ones the last in the order of their coordinates.
Points distinct_centres(const Stops& stops, double bandwidth) {
  const Points& positions = stops.positions;
  std::vector<std::uint32_t> order(positions.count());
  std::iota(order.begin(), order.end(), 0);
  size_t comparisons = 0;
  std::ranges::sort(order, [&](size_t a, size_t b) {
    if (++comparisons % (1 << 16) == 0) checkpoint();
    if (stops.counts[a] != stops.counts[b]) return stops.counts[a] > stops.counts[b];
    return std::lexicographical_compare(positions[b], positions[b + 1], positions[a],
                                        positions[a + 1]);
  });
  const std::vector<double> scale(positions.dim, 1.0);
  Claims claims(positions, scale);
  Points centres{{}, positions.dim};
  for (const size_t row : order) {
    if (claims.label(row) != Claims::kNone) continue;
    claims.claim(positions[row], bandwidth, centres.count());
    append(centres, positions[row]);
  }
  return centres;
}

Seeds checked_seeds(const std::optional<Seeds>& given, const CountedTree& points) {
  const size_t dim = points.tree.dim();
  if (!given) {
    Points distinct{result_vector<double>(points.tree.size() * dim), dim};
    for (size_t slot = 0; slot < points.tree.size(); ++slot) {
      points.write_point(slot, distinct[slot]);
    }
    return {std::move(distinct)};
  }
  const auto& [starts, fallbacks] = *given;
  measurable(starts, "seeds");
  require(starts.dim == dim, "seeds has dimension ", starts.dim, ", but the points have dimension ",
          dim, ".");
  if (fallbacks.values.empty()) return *given;
  require(fallbacks.dim == dim && fallbacks.count() == starts.count(),
          "fallbacks needs one row a seed.");
  measurable(fallbacks, "fallbacks");
  return *given;
}

}  // namespace

FlatClusters flat_mean_shift(PointsView points, const FlatShiftOptions& options) {
  const Cloud cloud = measurable(points, "points");
  const double bandwidth = options.bandwidth;
  if (bandwidth != 0) require_radius(bandwidth, cloud, "bandwidth");
  const CountedTree sorted(cloud);

  FlatClusters clusters;
  Stops stops = climb(sorted, checked_seeds(options.seeds, sorted), options, clusters.iterations);
  require(!stops.counts.empty(), "No point was within bandwidth=", bandwidth,
          " of any seed. Give other seeds or a larger bandwidth.");
  drop_repeats(stops, bandwidth);
  clusters.centres = distinct_centres(stops, bandwidth);
  clusters.labels = nearest_centres(sorted, clusters.centres);
  for (size_t row = 0; !options.label_all && row < points.count; ++row) {
    const double* centre = clusters.centres[clusters.labels[row]];
    if (std::sqrt(squared_distance(points[row], centre, points.dim)) > bandwidth) {
      clusters.labels[row] = -1;
    }
  }
  return clusters;
}

}  // namespace votefield
