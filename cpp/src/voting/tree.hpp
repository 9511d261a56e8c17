#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "base/memory.hpp"
#include "voting/cloud.hpp"

namespace votefield {

/// A binary space partition whose points are stored by columns, in tree order. A position in that
/// order is a slot. Where many rows repeat, equal ones share a slot.
class Tree {
 public:
  /// Children come after their parent; node 0 is the root.
  struct Node {
    std::uint32_t begin = 0, end = 0, left = 0, right = 0;
    bool is_leaf() const { return left == 0; }
    std::size_t size() const { return end - begin; }
  };

  /// Up to here nodes are split along the axes, and their boxes bound distances well.
  static constexpr std::size_t kFewDimensions = 3;
  static constexpr std::size_t kMaxLeaf = 128;
  /// Paths from the root are shorter than this.
  static constexpr std::size_t kMaxDepth = 256;
  /// Readable values past the end of each column.
  static constexpr std::size_t kPadding = 32;

  /// With `split` false the root is the only node, which serves a few queries best.
  Tree(const Cloud& cloud, std::span<const double> scale, bool split = true);

  std::size_t size() const { return nodes_[0].end; }
  std::size_t dim() const { return dim_; }
  Strided columns() const { return {columns_.data(), 1, stride_}; }
  const double* column(std::size_t axis) const { return &columns_[axis * stride_]; }
  const std::vector<Node>& nodes() const { return nodes_; }
  std::vector<std::uint32_t> leaves() const;
  const double* low(std::size_t node) const { return &boxes_[2 * node * dim_]; }
  const double* high(std::size_t node) const { return low(node) + dim_; }

  /// Calls `enter(node)` from the root down, in slot order, and descends where it returns true.
  template <class Enter>
  void walk(const Enter& enter) const {
    std::uint32_t waiting[kMaxDepth] = {0};
    for (std::size_t count = 1; count > 0;) {
      const std::uint32_t index = waiting[--count];
      if (!enter(index) || nodes_[index].is_leaf()) continue;
      waiting[count++] = nodes_[index].right;
      waiting[count++] = nodes_[index].left;
    }
  }

  /// Sums `by_row` (ones, if it is null) over each slot's rows, into columns laid out as ours.
  Buffer<double> collect(Strided by_row, std::size_t width) const;
  std::vector<std::uint32_t> slot_of_each_row() const;
  /// Copies each slot's `width` values to each of its rows.
  void distribute(const double* by_slot, std::size_t width, double* by_row) const;

 private:
  void build(const Cloud& cloud, std::span<const double> scale, bool split);
  void fit_boxes();

  std::size_t dim_, stride_ = 0;
  Buffer<double> columns_;
  std::vector<Node> nodes_;
  std::vector<double> boxes_;
  Buffer<std::uint32_t> row_of_slot_;
  std::vector<std::uint32_t> slot_of_row_;  // used instead when rows share slots
};

/// Calls `visit(slot)` for the points within `radius` bandwidths of `centre`.
template <class Visit>
void visit_slots_near(const Tree& tree, std::span<const double> scale, const double* centre,
                      double radius, const Visit& visit) {
  const auto is_near = [&](const auto& coordinate) {
    double u = 0;
    for (std::size_t k = 0; k < scale.size(); ++k) {
      const double gap = (coordinate(k) - centre[k]) * scale[k];
      u += gap * gap;
    }
    return u <= radius * radius;
  };
  tree.walk([&](std::uint32_t index) {
    const double *low = tree.low(index), *high = tree.high(index);
    if (!is_near([&](std::size_t k) { return std::clamp(centre[k], low[k], high[k]); }))
      return false;
    const Tree::Node& node = tree.nodes()[index];
    for (std::size_t slot = node.begin; node.is_leaf() && slot < node.end; ++slot) {
      if (is_near([&](std::size_t k) { return tree.column(k)[slot]; })) visit(slot);
    }
    return true;
  });
}

}  // namespace votefield
