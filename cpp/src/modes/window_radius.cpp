#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>

#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "base/require.hpp"
#include "modes/counted_tree.hpp"
#include "votefield/flat_shift.hpp"

// The radius that holds so many points changes no faster than its centre moves. So the radius at a
// node's middle tells which points are inside, and which outside, for every point of the node, and
// only the shell between is handed down.

namespace votefield {
namespace {

using std::size_t;

class RadiusFinder {
 public:
  RadiusFinder(const CountedTree& points, Progress& progress)
      : points_(points), progress_(progress), centre_(points.tree.dim()) {}

  // The sum of the radii at the node's rows.
  double sum_below(size_t node, double count) {
    return descend(node, {points_.columns(), points_.tree.size(), count, 0});
  }

 private:
  struct Undecided {
    CountedColumns columns;
    size_t size;
    double rank;   // of the edge point among them
    size_t level;  // shells in use
  };

  // The radius at `centre_`, known to lie between the edges. Leaves all squared distances in `u_`.
  double radius_among(const Undecided& points, ShellEdges edges) {
    u_.resize(std::max(u_.size(), 3 * (points.size + BallKernels::kPadding)));
    if ((spent_ += points.size * centre_.size()) > 1 << 22) spent_ = 0, checkpoint();
    ball_kernels().measure(points.columns, {0, points.size}, centre_.data(), u_.data());
    return std::sqrt(ball_kernels().select(u_.data(), points.columns.counts, points.size,
                                           points.rank, edges.inner, edges.outer,
                                           &u_[points.size + BallKernels::kPadding]));
  }

  double descend(size_t index, Undecided points) {
    const Tree::Node& node = points_.tree.nodes()[index];
    points_.write_middle(index, centre_.data());
    gaps_.resize(std::max(gaps_.size(), node.size() + BallKernels::kPadding));
    ball_kernels().measure(points_.columns(), {node.begin, node.end}, centre_.data(), gaps_.data());
    const double spread = std::sqrt(*std::max_element(&gaps_[0], &gaps_[node.size()]));
    const double radius = radius_among(points, {0, HUGE_VAL});
    points = narrowed(points, {radius, 2 * spread});
    if (!node.is_leaf()) {
      const double left = descend(node.left, points);
      return left + descend(node.right, points);
    }
    double sum = 0;
    for (size_t slot = node.begin; slot < node.end; ++slot) {
      points_.write_point(slot, centre_.data());
      const ShellEdges edges(radius, std::sqrt(gaps_[slot - node.begin]));
      sum += points_.counts[slot] * radius_among(points, edges);
    }
    progress_.advance(node.size());
    return sum;
  }

  // Keeps only the shell, if that is much smaller: memory then stays linear in the points.
  Undecided narrowed(const Undecided& points, ShellEdges edges) {
    const size_t kept = std::count_if(
        &u_[0], &u_[points.size], [&](double u) { return (u > edges.inner) & (u <= edges.outer); });
    if (kept > 0.8 * points.size) return points;
    if (shells_.size() == points.level) shells_.emplace_back();
    PointShell& shell = shells_[points.level];
    std::vector<double> inside(centre_.size() + 1);
    const Range all = {0, points.size};
    shell.fill(points.columns, {&all, 1}, u_.data(), edges, inside.data());
    return {shell.columns(), shell.size(), points.rank - inside.back(), points.level + 1};
  }

  const CountedTree& points_;
  Progress& progress_;
  std::vector<double> centre_, gaps_, u_;
  std::deque<PointShell> shells_;
  size_t spent_ = 0;
};

}  // namespace

double mean_window_radius(PointsView points, size_t count) {
  const CountedTree sorted(measurable(points, "points"));
  require(count >= 1 && count <= points.count, "count must be from 1 to the ", points.count,
          " points, got ", count, ".");
  const auto tasks = sorted.subtrees(std::max<size_t>(sorted.tree.size() / 32, 256));
  Progress progress(sorted.tree.size());
  std::vector<RadiusFinder> finders(worker_count(), {sorted, progress});
  std::vector<double> sums(tasks.size());
  parallel_for(tasks.size(), [&](size_t task, size_t worker) {
    sums[task] = finders[worker].sum_below(tasks[task], count);
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0) / points.count;
}

}  // namespace votefield
