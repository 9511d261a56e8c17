#pragma once

#include "image/frame_pair.hpp"
#include "motion/trust.hpp"

namespace votefield::flow {

/// The flow in both directions, level by level. At each, pixels try seeds and their neighbours'
/// velocities, are fitted to the frames, and vote.
Verdict coarse_to_fine(const FramePair& frames, const Reach& reach);

}  // namespace votefield::flow
