#pragma once

#include <optional>
#include <vector>

#include "voting/field_state.hpp"

namespace votefield {

/// Whitening rounds each position, which costs a Gaussian's tail its last two digits. Where rtol is
/// zero and the pairs are so few that it takes no longer, this gives the density, or its logarithm,
/// in extended precision instead. The queries must have been checked.
std::optional<std::vector<double>> sum_few_pairs(const Field::State& state, PointsView queries,
                                                 Finish finish);

}  // namespace votefield
