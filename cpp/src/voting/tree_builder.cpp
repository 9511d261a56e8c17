#include "voting/tree_builder.hpp"

#include <bit>
#include <utility>

#include "base/parallel.hpp"
#include "voting/row_kernels.hpp"
#include "voting/split_keys.hpp"

// Each pass is a counting sort of one node's points by a key, whose bits are successive splits.

namespace votefield {
namespace {

using std::size_t;
using std::uint32_t;

constexpr size_t kChunk = 1 << 15;
// Past this depth nodes are halved by count, which bounds the depth for any data.
constexpr size_t kLastSortedDepth = Tree::kMaxDepth - 64;

// A node that is still too large for a leaf.
struct Unfinished {
  uint32_t node;
  size_t depth;
};

class Builder {
 public:
  Builder(std::span<const double> scale, size_t leaf_size, Slots slots, Tree::Node root)
      : nodes{root}, scale_(scale), leaf_size_(leaf_size), slots_(slots) {}

  // Sorts the node's points, given by `points` and `rows` (0, 1, 2, ... if null), into its slots.
  void sort(Unfinished job, Strided points, const uint32_t* rows, const Box& box) {
    const size_t count = nodes[job.node].size();
    const bool splits = count > leaf_size_ && job.depth <= kLastSortedDepth;
    if (splits && scale_.size() > Tree::kFewDimensions) {
      return sort_by(TwoMeansKeys(points, count, scale_), job, points, rows);
    }
    const size_t bits = splits ? std::bit_width(count / leaf_size_) + 2 : 0;
    sort_by(MortonKeys(points, box, scale_, bits), job, points, rows);
  }

  template <class Keys>
  void sort_by(const Keys& maker, Unfinished job, Strided points, const uint32_t* rows) {
    const Tree::Node node = nodes[job.node];
    const size_t count = node.size(), chunks = ceil_div(count, kChunk);
    const size_t buckets = size_t{1} << maker.bits;

    if (keys_.size() < count) keys_ = Buffer<SplitKey>(count);
    cursors_.assign(chunks * buckets, 0);
    parallel_ranges(count, kChunk, [&](size_t begin, size_t end) {
      maker.fill(begin, end, keys_.data());
      uint32_t* counts = &cursors_[begin / kChunk * buckets];
      for (size_t i = begin; i < end; ++i) ++counts[keys_[i]];
    });
    starts_.resize(buckets + 1);
    uint32_t next = node.begin;
    for (size_t bucket = 0; bucket < buckets; ++bucket) {
      starts_[bucket] = next;
      for (size_t chunk = 0; chunk < chunks; ++chunk) {
        next += std::exchange(cursors_[chunk * buckets + bucket], next);
      }
    }
    starts_[buckets] = next;
    parallel_ranges(count, kChunk, [&, to = slots_, dim = scale_.size()](size_t begin, size_t end) {
      uint32_t* cursors = &cursors_[begin / kChunk * buckets];
      for (size_t i = begin; i < end; ++i) {
        const uint32_t slot = cursors[keys_[i]]++;
        to.rows[slot] = rows ? rows[i] : i;
        for (size_t k = 0; k < dim; ++k) to.columns[k * to.stride + slot] = points(i, k);
      }
    });

    branch(job, 0, buckets);
    if (count > leaf_size_ && nodes[job.node].is_leaf()) {
      unfinished.pop_back();
      const auto [left, right] = divide(job, node.begin + count / 2);
      branch(left, 0, 1);
      branch(right, 0, 1);
    }
  }

  // Sorts a node whose points are in its slots already.
  void refine(Unfinished job) {
    const Tree::Node node = nodes[job.node];
    const size_t count = node.size(), dim = scale_.size();
    if (rows_.size() < count) {
      rows_ = Buffer<uint32_t>(count);
      columns_ = Buffer<double>(count * dim);
    }
    box_.low.resize(dim);
    box_.high.resize(dim);
    std::copy_n(slots_.rows + node.begin, count, rows_.data());
    for (size_t k = 0; k < dim; ++k) {
      const double* column = slots_.columns + k * slots_.stride + node.begin;
      row_kernels().bounds({column, count, 1}, &box_.low[k], &box_.high[k]);
      std::copy_n(column, count, &columns_[k * count]);
    }
    sort(job, {columns_.data(), 1, count}, rows_.data(), box_);
  }

  // Refines until no node of more than `size` points is left unfinished.
  void refine_above(size_t size) {
    std::vector<Unfinished> small;
    while (!unfinished.empty()) {
      const Unfinished job = unfinished.back();
      unfinished.pop_back();
      nodes[job.node].size() > size ? refine(job) : small.push_back(job);
    }
    unfinished = std::move(small);
  }

  std::vector<Tree::Node> nodes;
  std::vector<Unfinished> unfinished;

 private:
  std::pair<Unfinished, Unfinished> divide(Unfinished job, uint32_t middle) {
    const Tree::Node node = nodes[job.node];
    const uint32_t left = nodes.size();
    nodes[job.node] = {node.begin, node.end, left, left + 1};
    nodes.push_back({node.begin, middle});
    nodes.push_back({middle, node.end});
    return {{left, job.depth + 1}, {left + 1, job.depth + 1}};
  }

  // Makes the nodes below one whose points fill the buckets [first, last).
  void branch(Unfinished job, size_t first, size_t last) {
    if (nodes[job.node].size() <= leaf_size_) return;
    if (last - first == 1) return unfinished.push_back(job);
    const size_t middle = (first + last) / 2;
    if (starts_[middle] == starts_[first]) return branch(job, middle, last);
    if (starts_[middle] == starts_[last]) return branch(job, first, middle);
    const auto [left, right] = divide(job, starts_[middle]);
    branch(left, first, middle);
    branch(right, middle, last);
  }

  std::span<const double> scale_;
  size_t leaf_size_;
  Slots slots_;
  Buffer<SplitKey> keys_;
  Buffer<uint32_t> rows_;
  Buffer<double> columns_;
  Box box_;
  std::vector<uint32_t> cursors_, starts_;
};

}  // namespace

std::vector<Tree::Node> build_nodes(const Cloud& cloud, std::span<const double> scale,
                                    size_t leaf_size, Slots slots) {
  const size_t count = cloud.rows.count;
  Builder top(scale, leaf_size, slots, {0, static_cast<uint32_t>(count)});
  top.sort({0, 0}, cloud.strided(), nullptr, cloud.box);
  top.refine_above(count < kChunk / 8 ? 0 : std::max(count / 8, std::min(count / 2, 2 * kChunk)));

  // The rest is done in independent batches. Each starts from copies of its unfinished nodes.
  const size_t jobs = top.unfinished.size(), batches = std::min<size_t>(jobs, 16);
  std::vector<std::vector<Tree::Node>> grown(batches);
  parallel_for(batches, [&](size_t batch, size_t) {
    Builder builder(scale, leaf_size, slots, {});
    for (size_t job = batch; job < jobs; job += batches) {
      const uint32_t copy = builder.nodes.size();
      builder.nodes.push_back(top.nodes[top.unfinished[job].node]);
      builder.unfinished.push_back({copy, top.unfinished[job].depth});
    }
    builder.refine_above(0);
    grown[batch] = std::move(builder.nodes);
  });
  for (size_t batch = 0; batch < batches; ++batch) {
    const size_t first_new = 1 + ceil_div(jobs - batch, batches);
    const uint32_t shift = top.nodes.size() - first_new;
    for (size_t index = 1; index < grown[batch].size(); ++index) {
      Tree::Node node = grown[batch][index];
      if (!node.is_leaf()) node.left += shift, node.right += shift;
      if (index < first_new) {
        top.nodes[top.unfinished[batch + (index - 1) * batches].node] = node;
      } else {
        top.nodes.push_back(node);
      }
    }
  }
  return std::move(top.nodes);
}

}  // namespace votefield
