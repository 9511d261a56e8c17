#pragma once

#include <span>
#include <vector>

#include "votefield/kernel.hpp"
#include "voting/tree.hpp"

namespace votefield {

/// What each node of the voters' tree can say for all its voters.
class NodeSummaries {
 public:
  /// `weights` has one entry a slot.
  NodeSummaries(const Tree& tree, const double* weights, std::span<const double> scale,
                Kernel kernel);

  double weight(std::size_t node) const { return weights_[node]; }

  /// A record is a point less the node's low corner, its weight, and a term to add to its u.
  /// The centroid's term is the voters' mean u from it. Only kept in more than a few dimensions.
  const double* centroid(std::size_t node) const { return &records_[node * width_]; }

  /// Records that vote as the node's voters do wherever the kernel is smooth across the node: the
  /// centroid for kernels linear in u, and Chebyshev points for the others on a line. May be empty.
  std::span<const double> stand_ins(std::size_t node) const {
    return std::span(records_).subspan(node * width_, usable_[node] ? width_ : 0);
  }

  /// In more than a few dimensions, about the largest Gaussian sum anywhere.
  double peak_estimate() const { return peak_estimate_; }

 private:
  std::vector<double> weights_, records_;
  std::vector<char> usable_;
  std::size_t width_ = 0;
  double peak_estimate_;
};

}  // namespace votefield
