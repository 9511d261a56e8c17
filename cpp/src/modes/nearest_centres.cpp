#include "modes/nearest_centres.hpp"

#include <algorithm>
#include <numeric>

#include "base/parallel.hpp"
#include "base/require.hpp"
#include "votefield/flat_shift.hpp"
#include "voting/tile_scan.hpp"

// Going down the points' tree, a centre is dropped once another is nearer to all of a node's box.

namespace votefield {
namespace {

using std::size_t;
using Candidates = std::vector<std::uint32_t>;

Candidates contenders(const CountedTree& points, size_t node, PointsView centres,
                      const Candidates& candidates) {
  const size_t dim = centres.dim;
  const double *low = points.tree.low(node), *high = points.tree.high(node);
  std::vector<double> middle(dim);
  points.write_middle(node, middle.data());
  const auto from_middle = [&](size_t row) {
    return squared_distance(centres[row], middle.data(), dim);
  };
  const std::uint32_t best = std::ranges::min(candidates, {}, from_middle);
  const double rounding = (kSlack - 1) * (from_middle(best) + squared_distance(low, high, dim));
  Candidates kept;
  std::ranges::copy_if(candidates, std::back_inserter(kept), [&](size_t row) {
    double lead = 0;  // of the best one, at the corner where that is least
    for (size_t k = 0; k < dim; ++k) {
      const double x = centres[row][k], rival = centres[best][k];
      const double corner = x > rival ? high[k] : low[k];
      lead += (x - rival) * ((x - corner) + (rival - corner));
    }
    return lead <= rounding;
  });
  return kept;
}

void label_below(const CountedTree& points, size_t index, PointsView centres,
                 const Candidates& earlier, std::uint32_t* labels) {
  constexpr size_t kFewPairs = 1024;
  const Tree::Node& node = points.tree.nodes()[index];
  const Candidates candidates = contenders(points, index, centres, earlier);
  if (candidates.size() == 1) {
    std::fill(labels + node.begin, labels + node.end, candidates[0]);
  } else if (node.is_leaf() || node.size() * candidates.size() <= kFewPairs) {
    if (candidates.size() * centres.dim > kFewPairs) checkpoint();
    ball_kernels().label(points.columns(), {node.begin, node.end}, centres.data, candidates.data(),
                         candidates.size(), labels);
  } else {
    label_below(points, node.left, centres, candidates, labels);
    label_below(points, node.right, centres, candidates, labels);
  }
}

std::vector<std::int64_t> compare_with_all(PointsView points, PointsView centres) {
  constexpr size_t kBlock = BallKernels::kPadding;
  Candidates all(centres.count);
  std::iota(all.begin(), all.end(), 0);
  auto labels = result_vector<std::int64_t>(points.count);
  const size_t grain = kBlock * ceil_div(1 << 14, (centres.count + 16) * centres.dim);
  parallel_ranges(points.count, grain, [&](size_t begin, size_t end) {
    std::vector<double> columns(kBlock * points.dim);
    std::uint32_t found[kBlock];
    for (size_t first = begin; first < end; first += kBlock) {
      const size_t size = std::min(kBlock, end - first);
      for (size_t k = 0; k < points.dim; ++k) {
        for (size_t i = 0; i < size; ++i) columns[k * kBlock + i] = points[first + i][k];
      }
      ball_kernels().label({columns.data(), nullptr, kBlock, points.dim}, {0, size}, centres.data,
                           all.data(), all.size(), found);
      std::copy_n(found, size, &labels[first]);
    }
  });
  return labels;
}

}  // namespace

std::vector<std::int64_t> nearest_centres(const CountedTree& points, PointsView centres) {
  Candidates all(centres.count);
  std::iota(all.begin(), all.end(), 0);
  const size_t size = points.tree.size();
  const Buffer<std::uint32_t> by_slot(size);
  const auto tasks = points.subtrees(std::clamp<size_t>(size / 16, 1024, 1 << 16));
  parallel_for(tasks.size(), [&](size_t task, size_t) {
    label_below(points, tasks[task], centres, all, by_slot.data());
  });
  const std::vector<std::uint32_t> slots = points.tree.slot_of_each_row();
  auto labels = result_vector<std::int64_t>(slots.size());
  parallel_ranges(slots.size(), 1 << 15, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) labels[row] = by_slot[slots[row]];
  });
  return labels;
}

std::vector<std::int64_t> nearest_centres(PointsView points, PointsView centres) {
  require(points.dim == centres.dim, "points has dimension ", points.dim,
          ", but the centres have dimension ", centres.dim, ".");
  measurable(centres, "centres");
  const Cloud cloud = measurable(points, "points");
  // Sorting a point costs about as much as comparing it with so many centres.
  const size_t sorting = points.dim <= Tree::kFewDimensions ? 128 : 1024;
  return centres.count <= sorting ? compare_with_all(points, centres)
                                  : nearest_centres(CountedTree(cloud), centres);
}

}  // namespace votefield
