#pragma once

#include <cstdint>
#include <vector>

#include "modes/counted_tree.hpp"

namespace votefield {

/// The first of the nearest `centres`, for each row that the tree was built from.
std::vector<std::int64_t> nearest_centres(const CountedTree& points, PointsView centres);

}  // namespace votefield
