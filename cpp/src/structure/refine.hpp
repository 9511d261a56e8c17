#pragma once

#include <vector>

#include "structure/collector.hpp"

namespace votefield {

/// For a decomposed sum of ball votes of total `weight`: the share of its neighbours' directions
/// that lies along eigenvector k. It rises with k, and sums to 1.
double share_of_neighbours(const TensorTile& tile, std::size_t i, std::size_t k, double weight);

/// Lets the points vote at each other, and makes voters of what they receive, less the ball part.
/// The first call sets `strengths`, one a slot, and later ones keep to them. `observe` is shown
/// each tile, decomposed.
TensorVoters refine(const TensorVoters& voters, std::vector<double>& strengths,
                    const Receive& observe = {});

}  // namespace votefield
