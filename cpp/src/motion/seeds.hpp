#pragma once

#include <cstdint>

#include "motion/estimate.hpp"

namespace votefield::flow {

/// Searches by correlation where `forward` fits worst, in at most `share` of the frame. The densest
/// peak of each window becomes a rival in both directions, if it has no close second and the search
/// back from it returns. This finds things that are too small for their speed to show at a coarser
/// level. The forward misfits must be current.
void sow_seeds(const Estimate& forward, const Picture& second, std::array<std::int64_t, 2> search,
               double share, Workspace (&work)[2]);

}  // namespace votefield::flow
