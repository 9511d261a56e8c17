#pragma once

#include <span>
#include <vector>

#include "base/lazy.hpp"
#include "votefield/kernel.hpp"
#include "voting/frame.hpp"
#include "voting/node_summaries.hpp"
#include "voting/tree.hpp"

namespace votefield {

/// The voters in tree order.
struct VoterTree {
  Tree tree;
  Buffer<double> weights;
  NodeSummaries summaries;
};

/// Weighted points in a Frame's coordinates, and the kernel that they vote with.
struct Voters {
  /// Borrows the frame and the weights, which are empty if all are 1.
  Voters(const Frame& frame, Kernel voting_kernel, Cloud points, std::span<const double> by_row,
         double weight_sum)
      : scale(frame.scale()),
        sheared(frame.sheared()),
        kernel(voting_kernel),
        cloud(std::move(points)),
        weights(by_row),
        total_weight(weight_sum) {}

  /// Other points, all of weight 1, in the same frame and with the same kernel.
  Voters(const Voters& like, Cloud points)
      : scale(like.scale),
        sheared(like.sheared),
        kernel(like.kernel),
        cloud(std::move(points)),
        total_weight(cloud.rows.count) {}

  std::size_t dim() const { return scale.size(); }
  std::size_t count() const { return cloud.rows.count; }
  Strided strided_weights() const { return {weights.empty() ? nullptr : weights.data(), 1, 0}; }
  const VoterTree& sorted() const {
    return sorted_.get([&] { return make_tree(true); });
  }

  VoterTree make_tree(bool split) const {
    Tree tree(cloud, scale, split);
    Buffer<double> by_slot = tree.collect(strided_weights(), 1);
    NodeSummaries summaries(tree, by_slot.data(), scale, kernel);
    return {std::move(tree), std::move(by_slot), std::move(summaries)};
  }

  std::span<const double> scale;
  bool sheared;
  Kernel kernel;
  Cloud cloud;
  std::span<const double> weights;
  double total_weight;

 private:
  Lazy<VoterTree> sorted_;
};

}  // namespace votefield
