#pragma once

#include <array>
#include <vector>

#include "image/frame_pair.hpp"

namespace votefield::flow {

/// The values that count as black and as white: one pair for a colour frame, or else one a band.
using Scaling = std::vector<Interval>;

/// Each frame's own range, so that units and exposure do not matter. But if a range is wide only
/// because of something that the other frame lacks, such as a lamp, it follows the other's.
std::array<Scaling, 2> scalings_of(const FramePair& frames);

}  // namespace votefield::flow
