#pragma once

#include <vector>

#include "structure/features.hpp"
#include "votefield/structure.hpp"

namespace votefield {

/// The pieces of the image that vote: its edges, or each ridge at the blur that shows it best.
/// `options` must have its sigma. Fills in the threshold, and settles `ridges` as bright or dark.
std::vector<Piece> find_pieces(const Pixels& pixels, const PerAxis<double>& bandwidth,
                               ImageVoteOptions& options);

}  // namespace votefield
