#pragma once

#include <cstddef>
#include <vector>

#include "votefield/points.hpp"

namespace votefield {

/// Up to `size` row-major centres that stand for the points. The group with the largest sum of
/// squares along an axis is split at its mean there, until there are enough or all are constant.
std::vector<float> find_palette(PointsView points, std::size_t size);

/// Up to `count` rows that map the points' main directions of spread to unit variance. `floor` is
/// added to every variance, so that directions with hardly any are not blown up.
std::vector<float> whitening_rows(PointsView points, std::size_t count, double floor);

}  // namespace votefield
