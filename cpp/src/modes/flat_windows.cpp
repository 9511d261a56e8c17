#include "modes/flat_windows.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.hpp"

// Nodes wholly inside a window add their stored sums, and those on its edge are scanned. Queries
// that huddle together, as seeds soon do, share the walk and scan only the thin shell of points on
// which their windows disagree.

namespace votefield {
namespace {

using std::size_t;
using Rows = std::span<std::uint32_t>;

// Opening a node costs as much as scanning this many points, so small nodes are scanned whole.
constexpr size_t kNodeCost = 48, kScannedWhole = 256;

// Writes the middle of the rows' box, and returns its widest axis.
size_t find_middle(PointsView queries, Rows rows, double* middle) {
  size_t widest = 0;
  double widest_extent = 0;
  for (size_t k = 0; k < queries.dim; ++k) {
    double low = queries[rows[0]][k], high = low;
    for (const std::uint32_t row : rows) {
      low = std::min(low, queries[row][k]);
      high = std::max(high, queries[row][k]);
    }
    middle[k] = (low + high) / 2;
    if (high - low > widest_extent) widest = k, widest_extent = high - low;
  }
  return widest;
}

// Parts the rows at `middle` along an axis, and returns the size of the first part.
size_t part(PointsView queries, Rows rows, size_t axis, double middle) {
  const auto below = [&](size_t row) { return queries[row][axis] < middle; };
  const size_t first = std::partition(rows.begin(), rows.end(), below) - rows.begin();
  return first == 0 || first == rows.size() ? rows.size() / 2 : first;
}

// Puts near queries side by side in `order`, and returns groups of at most `most` of them.
std::vector<Rows> group_queries(PointsView queries, size_t most, Rows order) {
  std::vector<Rows> waiting, groups;
  std::iota(order.begin(), order.end(), 0);
  if (queries.count <= 2 * Tree::kMaxLeaf) {
    waiting = {order};
  } else {
    const Tree tree(Cloud(queries), std::vector(queries.dim, 1.0));
    const std::vector<std::uint32_t> slots = tree.slot_of_each_row();
    // A slot may have several rows.
    std::vector<std::uint32_t> ends(tree.size() + 1);
    for (const std::uint32_t slot : slots) ++ends[slot + 1];
    std::partial_sum(ends.begin(), ends.end(), ends.begin());
    for (const std::uint32_t leaf : tree.leaves()) {
      const Tree::Node& node = tree.nodes()[leaf];
      waiting.push_back(order.subspan(ends[node.begin], ends[node.end] - ends[node.begin]));
    }
    for (size_t row = 0; row < slots.size(); ++row) order[ends[slots[row]]++] = row;
  }
  std::vector<double> middle(queries.dim);
  while (!waiting.empty()) {
    const Rows rows = waiting.back();
    waiting.pop_back();
    if (rows.size() <= most) {
      groups.push_back(rows);
      continue;
    }
    const size_t axis = find_middle(queries, rows, middle.data());
    const size_t first = part(queries, rows, axis, middle[axis]);
    waiting.insert(waiting.end(), {rows.first(first), rows.subspan(first)});
  }
  return groups;
}

}  // namespace

class alignas(64) FlatWindows::Worker {
 public:
  explicit Worker(const FlatWindows& windows)
      : windows_(windows),
        points_(windows.points_.columns()),
        edge_(windows.radius_ * windows.radius_),
        middle_(points_.dim),
        shared_(points_.dim + 1) {}

  void answer(PointsView queries, Rows rows, Points& sums) {
    const size_t cost = answer_alone(queries[rows[0]], sums[rows[0]]);
    answer_together(queries, rows.subspan(1), cost, sums);
  }

 private:
  // Adds the nodes inside the shell to `sums`, and lists the slots of those that cross it. Returns
  // the cost of that and of scanning them, and gives up once it passes `budget`.
  size_t walk(const double* centre, ShellEdges edges, size_t budget, double* sums) {
    const Tree& tree = windows_.points_.tree;
    const size_t dim = points_.dim;
    size_t cost = 0;
    ranges_.clear();
    tree.walk([&](std::uint32_t index) {
      if ((cost += kNodeCost) > budget) return false;
      const double *low = tree.low(index), *high = tree.high(index);
      double near = 0, far = 0;
      for (size_t k = 0; k < dim; ++k) {
        const double below = low[k] - centre[k], above = centre[k] - high[k];
        const double gap = std::max(below, above), span = std::min(below, above);
        near += gap * (gap + std::abs(gap));
        far += span * span;
      }
      if (near > 2 * edges.outer) return false;
      if (far <= edges.inner) {
        for (size_t k = 0; k <= dim; ++k) sums[k] += windows_.node_sums_[index][k];
        return false;
      }
      const Tree::Node& node = tree.nodes()[index];
      if (node.size() > kScannedWhole) return true;
      if (ranges_.empty() || ranges_.back().end != node.begin) ranges_.push_back({node.begin, 0});
      ranges_.back().end = node.end;
      cost += node.size();
      return false;
    });
    return cost;
  }

  size_t answer_alone(const double* query, double* sums) {
    const size_t cost = walk(query, {windows_.radius_, 0}, SIZE_MAX, sums);
    ball_kernels().gather(points_, ranges_.data(), ranges_.size(), query, edge_, sums);
    spend(cost);
    return cost;
  }

  void answer_together(PointsView queries, Rows rows, size_t cost_alone, Points& sums) {
    constexpr size_t kFewestToShare = 4, kMany = 24;
    if (rows.size() < kFewestToShare) {
      for (const std::uint32_t row : rows) answer_alone(queries[row], sums[row]);
      return;
    }
    const size_t axis = find_middle(queries, rows, middle_.data());
    double u = 0;
    for (const std::uint32_t row : rows) {
      u = std::max(u, squared_distance(queries[row], middle_.data(), queries.dim));
    }
    const ShellEdges edges(windows_.radius_, std::sqrt(u));
    const size_t budget = 3 * cost_alone / 2;
    std::ranges::fill(shared_, 0.0);
    const bool may_pay = rows.size() >= kMany || 16 * u < edge_;
    if (may_pay && walk(middle_.data(), edges, budget, shared_.data()) <= budget) {
      return answer_from_shell(queries, rows, edges, sums);
    }
    const size_t first = part(queries, rows, axis, middle_[axis]);
    answer_together(queries, rows.first(first), cost_alone, sums);
    answer_together(queries, rows.subspan(first), cost_alone, sums);
  }

  void answer_from_shell(PointsView queries, Rows rows, ShellEdges edges, Points& sums) {
    size_t size = 0;
    for (const Range& range : ranges_) {
      u_.resize(std::max(u_.size(), size + range.size() + BallKernels::kPadding));
      ball_kernels().measure(points_, range, middle_.data(), &u_[size]);
      size += range.size();
    }
    shell_.fill(points_, ranges_, u_.data(), edges, shared_.data());
    const Range all = {0, shell_.size()};
    for (const std::uint32_t row : rows) {
      std::ranges::copy(shared_, sums[row]);
      ball_kernels().gather(shell_.columns(), &all, 1, queries[row], edge_, sums[row]);
      spend(all.size());
    }
  }

  void spend(size_t cost) {
    if ((spent_ += cost * points_.dim) < 1 << 22) return;
    spent_ = 0;
    checkpoint();
  }

  const FlatWindows& windows_;
  CountedColumns points_;
  double edge_;
  std::vector<double> middle_, shared_, u_;
  std::vector<Range> ranges_;
  PointShell shell_;
  size_t spent_ = 0;
};

FlatWindows::FlatWindows(const CountedTree& points, double radius)
    : points_(points), radius_(radius) {
  const std::vector<Tree::Node>& nodes = points.tree.nodes();
  const size_t width = points.tree.dim() + 1;
  node_sums_ = {std::vector<double>(nodes.size() * width), width};
  for (size_t index = nodes.size(); index-- > 0;) {
    const Tree::Node& node = nodes[index];
    if (node.is_leaf()) {
      const Range slots = {node.begin, node.end};
      ball_kernels().gather(points.columns(), &slots, 1, points.tree.low(index), HUGE_VAL,
                            node_sums_[index]);
    }
    for (size_t k = 0; !node.is_leaf() && k < width; ++k) {
      node_sums_[index][k] = node_sums_[node.left][k] + node_sums_[node.right][k];
    }
  }
  for (size_t worker = 0; worker < worker_count(); ++worker) workers_.emplace_back(*this);
}

FlatWindows::~FlatWindows() = default;

Points FlatWindows::sums_at(PointsView queries) {
  constexpr double kPairsWorthThreads = 2e5;
  Points sums{result_vector<double>(queries.count * node_sums_.dim), node_sums_.dim};
  std::vector<std::uint32_t> order(queries.count);
  const bool small = 1.0 * queries.count * points_.tree.size() < kPairsWorthThreads;
  const size_t most = small ? Tree::kMaxLeaf : std::clamp<size_t>(queries.count / 8, 2, 128);
  const std::vector<Rows> groups = group_queries(queries, most, order);
  const size_t grain = small ? groups.size() : 1;
  parallel_for(ceil_div(groups.size(), grain), [&](size_t task, size_t worker) {
    for (size_t group = task * grain; group < (task + 1) * grain; ++group) {
      workers_[worker].answer(queries, groups[group], sums);
    }
  });
  return sums;
}

}  // namespace votefield
