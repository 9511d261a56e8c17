#pragma once

#include "image/frame_pair.hpp"
#include "motion/trust.hpp"

namespace votefield::flow {

/// The three steps of Wang, Lu and Liu, section 4.2: all peaks of every pixel, the one that gets
/// the most scalar votes, and mean shift from there.
Verdict as_in_paper(const FramePair& frames, const std::array<std::int64_t, 2>& search);

}  // namespace votefield::flow
