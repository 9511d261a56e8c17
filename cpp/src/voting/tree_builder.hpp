#pragma once

#include <span>
#include <vector>

#include "voting/tree.hpp"

namespace votefield {

/// Where a Tree keeps its points: columns `stride` apart, and the row that each slot came from.
struct Slots {
  double* columns;
  std::size_t stride;
  std::uint32_t* rows;
};

/// Sorts the cloud into `slots` and returns the nodes. No leaf has more than `leaf_size` points.
std::vector<Tree::Node> build_nodes(const Cloud& cloud, std::span<const double> scale,
                                    std::size_t leaf_size, Slots slots);

}  // namespace votefield
