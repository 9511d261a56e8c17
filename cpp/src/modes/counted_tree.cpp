#include "modes/counted_tree.hpp"

#include <algorithm>
#include <cmath>

#include "base/require.hpp"
#include "voting/tile_scan.hpp"

namespace votefield {

using std::size_t;

static_assert(BallKernels::kPadding <= Tree::kPadding);

Cloud measurable(PointsView rows, const char* name) {
  constexpr double kLargest = 1e150;
  constexpr size_t kMaxDim = 100'000;
  require(rows.count > 0 && rows.dim > 0, name, " is empty: it has shape (", rows.count, ", ",
          rows.dim, ").");
  require(rows.count <= kMaxRows && rows.dim <= kMaxDim, name, " has shape (", rows.count, ", ",
          rows.dim, "); the limit is (", kMaxRows, ", ", kMaxDim, ").");
  Cloud cloud(rows);
  if (!cloud.finite) require_finite(rows, name);
  require(std::max(-std::ranges::min(cloud.box.low), std::ranges::max(cloud.box.high)) <= kLargest,
          name, " has values beyond ", kLargest, ". If they mark missing data, drop them first.");
  return cloud;
}

void require_radius(double radius, const Cloud& points, const char* name) {
  constexpr double kLargest = 1e150, kFinest = 1e-100;
  const double magnitude =
      std::max(-std::ranges::min(points.box.low), std::ranges::max(points.box.high));
  const double least = std::max(magnitude * kFinest, 1 / kLargest);
  require(radius >= least && radius <= kLargest, name, " must be from ", least, " to ", kLargest,
          " for these points, got ", radius, ".");
}

CountedTree::CountedTree(const Cloud& cloud)
    : tree(cloud, std::vector(cloud.rows.dim, 1.0)), counts(tree.collect({}, 1)) {}

std::vector<std::uint32_t> CountedTree::subtrees(size_t size) const {
  std::vector<std::uint32_t> found;
  tree.walk([&](std::uint32_t index) {
    const Tree::Node& node = tree.nodes()[index];
    if (!node.is_leaf() && node.size() > size) return true;
    found.push_back(index);
    return false;
  });
  return found;
}

void CountedTree::write_point(size_t slot, double* point) const {
  for (size_t k = 0; k < tree.dim(); ++k) point[k] = tree.column(k)[slot];
}

void CountedTree::write_middle(size_t node, double* point) const {
  for (size_t k = 0; k < tree.dim(); ++k) point[k] = (tree.low(node)[k] + tree.high(node)[k]) / 2;
}

ShellEdges::ShellEdges(double radius, double spread) {
  constexpr double kUnderflow = 1e-158;  // the squares of shorter lengths lose their digits
  const double near = radius / kSlack - spread * kSlack - kUnderflow;
  const double far = (radius + spread) * kSlack + kUnderflow;
  inner = near > 0 ? near * near : -1;
  outer = far * far;
}

void PointShell::fill(const CountedColumns& points, std::span<const Range> ranges, const double* u,
                      ShellEdges edges, double* sums) {
  size_t stride = BallKernels::kPadding;
  for (const Range& range : ranges) stride += range.size();
  stride = ((stride / 8 + 1) | 1) * 8;  // odd in cache lines, so columns fall in different sets
  values_.resize(std::max(values_.size(), stride * (points.dim + 1)));
  columns_ = {values_.data(), &values_[stride * points.dim], stride, points.dim};
  size_ = 0;
  for (const Range& range : ranges) {
    size_ += ball_kernels().sift(points, range, u, edges.inner, edges.outer, sums, &values_[size_],
                                 stride);
    u += range.size();
  }
}

}  // namespace votefield
