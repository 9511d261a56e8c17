#include "modes/neighbours.hpp"

#include <algorithm>

#include "base/parallel.hpp"

namespace votefield {
namespace {

using std::size_t;
using std::uint32_t;

class StrangerSearch {
 public:
  StrangerSearch(PointsView rows, std::span<const double> scale, std::span<const uint32_t> groups)
      : rows_(rows),
        scale_(scale),
        groups_(groups),
        tree_(Cloud(rows), scale),
        row_of_slot_(tree_.size()),
        group_of_node_(tree_.nodes().size()) {
    const std::vector<uint32_t> slots = tree_.slot_of_each_row();
    for (size_t row = 0; row < rows.count; ++row) row_of_slot_[slots[row]] = row;
    for (size_t index = group_of_node_.size(); index-- > 0;) {
      const Tree::Node& node = tree_.nodes()[index];
      uint32_t& group = group_of_node_[index] = group_of(row_of_slot_[node.begin]);
      if (!node.is_leaf() && group_of_node_[node.left] != group_of_node_[node.right])
        group = kMixed;
      if (!node.is_leaf() && group_of_node_[node.left] == kMixed) group = kMixed;
      for (size_t slot = node.begin; node.is_leaf() && slot < node.end; ++slot) {
        if (group_of(row_of_slot_[slot]) != group) group = kMixed;
      }
    }
  }

  // Improves `best`, which is sorted, with the strangers to `row` under a node.
  void search(uint32_t row, uint32_t index, std::span<Neighbour> best,
              std::vector<double>& scratch) const {
    if (group_of_node_[index] == group_of(row)) return;
    const Tree::Node& node = tree_.nodes()[index];
    if (node.is_leaf()) return scan(row, node, best, scratch);
    std::pair near{distance_to_box(tree_, scale_, node.left, rows_[row]), node.left};
    std::pair far{distance_to_box(tree_, scale_, node.right, rows_[row]), node.right};
    if (far < near) std::swap(near, far);
    for (const auto& [u, child] : {near, far}) {
      if (u < best.back().u) search(row, child, best, scratch);
    }
  }

 private:
  static constexpr uint32_t kMixed = ~0u;

  uint32_t group_of(uint32_t row) const { return groups_.empty() ? row : groups_[row]; }

  void scan(uint32_t row, const Tree::Node& leaf, std::span<Neighbour> best,
            std::vector<double>& distances) const {
    distances_in_leaf(tree_, scale_, leaf, rows_[row], distances);
    for (size_t i = 0; i < leaf.size(); ++i) {
      if (distances[i] >= best.back().u) continue;
      const uint32_t other = row_of_slot_[leaf.begin + i];
      if (group_of(other) == group_of(row)) continue;
      size_t place = best.size() - 1;
      for (; place > 0 && best[place - 1].u > distances[i]; --place) best[place] = best[place - 1];
      best[place] = {other, distances[i]};
    }
  }

  PointsView rows_;
  std::span<const double> scale_;
  std::span<const uint32_t> groups_;
  Tree tree_;
  std::vector<uint32_t> row_of_slot_, group_of_node_;
};

}  // namespace

void distances_in_leaf(const Tree& tree, std::span<const double> scale, const Tree::Node& leaf,
                       const double* centre, std::vector<double>& out) {
  const size_t size = leaf.size();
  out.assign(size, 0);
  double* sums = out.data();
  for (size_t k = 0; k < scale.size(); ++k) {
    const double *column = tree.column(k) + leaf.begin, from = centre[k], factor = scale[k];
#pragma omp simd
    for (size_t i = 0; i < size; ++i) {
      const double gap = (column[i] - from) * factor;
      sums[i] += gap * gap;
    }
  }
}

double distance_to_box(const Tree& tree, std::span<const double> scale, uint32_t node,
                       const double* centre) {
  const double *low = tree.low(node), *high = tree.high(node);
  double u = 0;
  for (size_t k = 0; k < scale.size(); ++k) {
    const double gap = (std::min(std::max(centre[k], low[k]), high[k]) - centre[k]) * scale[k];
    u += gap * gap;
  }
  return u;
}

std::vector<Neighbour> nearest_strangers(PointsView rows, std::span<const double> scale,
                                         size_t count, std::span<const uint32_t> groups) {
  const StrangerSearch search(rows, scale, groups);
  std::vector<Neighbour> found(rows.count * count);
  parallel_ranges(rows.count, 128, [&](size_t begin, size_t end) {
    std::vector<double> scratch;
    for (size_t row = begin; row < end; ++row) {
      if (row % 8 == 0) checkpoint();
      search.search(row, 0, {&found[row * count], count}, scratch);
    }
  });
  return found;
}

}  // namespace votefield
