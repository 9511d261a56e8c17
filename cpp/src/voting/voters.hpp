#pragma once

#include <span>
#include <vector>

#include "base/lazy.hpp"
#include "votefield/kernel.hpp"
#include "voting/frame.hpp"
#include "voting/tree.hpp"

namespace votefield {

struct Voters;

/// The voters in tree order, with each node's totals.
struct VoterTree {
  VoterTree(const Voters& voters, bool split);

  Tree tree;
  Buffer<double> weights;
  std::vector<double> node_weights;
  /// In many dimensions: about the largest Gaussian sum anywhere. Otherwise the total weight.
  double peak_estimate;
  /// Left empty where nothing reads them.
  std::vector<double> node_centroids;

  /// The node's centroid less its low corner, then the mean u from the centroid.
  const double* centroid(std::size_t node) const {
    return &node_centroids[node * (tree.dim() + 1)];
  }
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

  std::size_t dim() const { return scale.size(); }
  std::size_t count() const { return cloud.rows.count; }
  const VoterTree& sorted() const {
    return sorted_.get([&] { return VoterTree(*this, true); });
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
