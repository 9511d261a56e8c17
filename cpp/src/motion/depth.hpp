#pragma once

#include "motion/plane.hpp"

namespace votefield::flow {

/// Guesses how far in front each pixel lies, from 0 to 1: the rarer its velocity is in the frame,
/// the more likely it is to belong to an object rather than to the background.
void guess_nearness(const Flow& flow, const Plane& nearness);

}  // namespace votefield::flow
