#pragma once

#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "voting/tree.hpp"

namespace votefield {

/// Writes the squared distance, in bandwidths, from `centre` to each point of a leaf.
void distances_in_leaf(const Tree& tree, std::span<const double> scale, const Tree::Node& leaf,
                       const double* centre, std::vector<double>& out);

/// The squared distance, in bandwidths, from `centre` to a node's box.
double distance_to_box(const Tree& tree, std::span<const double> scale, std::uint32_t node,
                       const double* centre);

struct Neighbour {
  std::uint32_t row = 0;
  double u = HUGE_VAL;  ///< squared distance; infinite if there are too few rows

  bool found() const { return u < HUGE_VAL; }
};

/// For each row in turn, the `count` nearest rows that are in another group, nearest first. Without
/// `groups`, each row is a group of its own.
std::vector<Neighbour> nearest_strangers(PointsView rows, std::span<const double> scale,
                                         std::size_t count,
                                         std::span<const std::uint32_t> groups = {});

}  // namespace votefield
