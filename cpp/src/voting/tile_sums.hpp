#pragma once

#include <span>

#include "voting/tile_summer.hpp"

namespace votefield {

/// Answers by direct sums every slot of `queries` that is not `done`. `out` has one row a slot.
void sum_tiles(const SortedVotes& votes, const Tree& queries, std::span<const char> done,
               double* out);

}  // namespace votefield
