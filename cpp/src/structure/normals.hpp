#pragma once

#include "structure/tensor_voters.hpp"
#include "votefield/points.hpp"

namespace votefield {

/// Refuses normals that are not `rank` finite rows for each of the points.
void require_normals(PointsView normals, std::size_t rank, PointsView points);

/// Voters whose tensors project on the span of each point's normals. Refuses zero or dependent
/// ones.
TensorVoters voters_with_normals(const Sites& sites, PointsView normals, std::size_t rank);

}  // namespace votefield
