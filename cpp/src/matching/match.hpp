#pragma once

#include "image/frame_pair.hpp"
#include "votefield/matching.hpp"

namespace votefield {

/// As the public one, for frames that are already checked.
Matches match(const FramePair& frames, const MatchOptions& options);

}  // namespace votefield
