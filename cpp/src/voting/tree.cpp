#include "voting/tree.hpp"

#include "base/parallel.hpp"
#include "voting/row_groups.hpp"
#include "voting/row_kernels.hpp"
#include "voting/tree_builder.hpp"

namespace votefield {
namespace {

constexpr std::size_t kRowsPerTask = 1 << 15;

}  // namespace

Tree::Tree(const Cloud& cloud, std::span<const double> scale, bool split) : dim_(cloud.rows.dim) {
  if (!split || !has_many_repeats(cloud.rows)) {
    build(cloud, scale, split);
    return;
  }
  RowGroups groups = group_equal_rows(cloud.rows);
  build(Cloud(cloud.rows, groups.first_row), scale, split);
  std::vector<std::uint32_t>& slot_of_group = groups.first_row;
  for (std::size_t slot = 0; slot < size(); ++slot) slot_of_group[row_of_slot_[slot]] = slot;
  slot_of_row_ = std::move(groups.group_of_row);
  for (std::uint32_t& entry : slot_of_row_) entry = slot_of_group[entry];
  row_of_slot_ = {};
}

void Tree::build(const Cloud& cloud, std::span<const double> scale, bool split) {
  const std::size_t count = cloud.rows.count;
  stride_ = ceil_div(count, 8) * 8 + kPadding;
  columns_ = Buffer<double>(dim_ * stride_);
  row_of_slot_ = Buffer<std::uint32_t>(count);
  for (std::size_t k = 0; k < dim_; ++k) {
    std::fill_n(&columns_[k * stride_ + count], stride_ - count, 0.0);
  }
  // Boxes prune little in many dimensions, where larger tiles pay more.
  const bool small_leaves = dim_ <= kFewDimensions && count > kMaxLeaf;
  const std::size_t leaf_size = !split ? count : small_leaves ? kMaxLeaf / 2 : kMaxLeaf;
  nodes_ = build_nodes(cloud, scale, leaf_size, {columns_.data(), stride_, row_of_slot_.data()});
  fit_boxes();
}

void Tree::fit_boxes() {
  boxes_.resize(2 * dim_ * nodes_.size());
  parallel_ranges(nodes_.size(), 1024, [&](std::size_t begin, std::size_t end) {
    for (std::size_t index = begin; index < end; ++index) {
      const Node& node = nodes_[index];
      double* box = &boxes_[2 * index * dim_];
      for (std::size_t k = 0; node.is_leaf() && k < dim_; ++k) {
        row_kernels().bounds({column(k) + node.begin, node.size(), 1}, box + k, box + dim_ + k);
      }
    }
  });
  for (std::size_t index = nodes_.size(); index-- > 0;) {
    const Node& node = nodes_[index];
    double* box = &boxes_[2 * index * dim_];
    for (std::size_t k = 0; !node.is_leaf() && k < dim_; ++k) {
      box[k] = std::min(low(node.left)[k], low(node.right)[k]);
      box[dim_ + k] = std::max(high(node.left)[k], high(node.right)[k]);
    }
  }
}

std::vector<std::uint32_t> Tree::leaves() const {
  std::vector<std::uint32_t> found;
  walk([&](std::uint32_t index) {
    if (nodes_[index].is_leaf()) found.push_back(index);
    return true;
  });
  return found;
}

Buffer<double> Tree::collect(Strided by_row, std::size_t width) const {
  Buffer<double> by_slot(width * stride_);
  for (std::size_t k = 0; k < width; ++k) {
    double* sums = &by_slot[k * stride_];
    const auto value = [&](std::size_t row) { return by_row.data ? by_row(row, k) : 1.0; };
    if (slot_of_row_.empty()) {
      std::fill(sums + size(), sums + stride_, 0.0);
      parallel_ranges(size(), kRowsPerTask, [&](std::size_t begin, std::size_t end) {
        for (std::size_t slot = begin; slot < end; ++slot) sums[slot] = value(row_of_slot_[slot]);
      });
      continue;
    }
    // A slot may gather millions of rows; plain doubles would lose the last digits.
    std::vector<long double> exact(stride_);
    for (std::size_t row = 0; row < slot_of_row_.size(); ++row) {
      exact[slot_of_row_[row]] += value(row);
    }
    std::ranges::copy(exact, sums);
    checkpoint();
  }
  return by_slot;
}

std::vector<std::uint32_t> Tree::slot_of_each_row() const {
  if (!slot_of_row_.empty()) return slot_of_row_;
  auto slots = result_vector<std::uint32_t>(size());
  parallel_ranges(size(), kRowsPerTask, [&](std::size_t begin, std::size_t end) {
    for (std::size_t slot = begin; slot < end; ++slot) slots[row_of_slot_[slot]] = slot;
  });
  return slots;
}

void Tree::distribute(const double* by_slot, std::size_t width, double* by_row) const {
  const bool shared = !slot_of_row_.empty();
  const std::size_t count = shared ? slot_of_row_.size() : size();
  parallel_ranges(count, kRowsPerTask, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      const std::size_t slot = shared ? slot_of_row_[i] : i, row = shared ? i : row_of_slot_[i];
      for (std::size_t k = 0; k < width; ++k) by_row[row * width + k] = by_slot[slot * width + k];
    }
  });
}

}  // namespace votefield
