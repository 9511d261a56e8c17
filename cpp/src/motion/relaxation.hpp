#pragma once

#include "motion/estimate.hpp"

namespace votefield::flow {

/// One Gauss-Newton step on a robust energy: the trusted pixels' features should agree, and the
/// flow should follow its slopes except across edges. It places the flow between pixels, and
/// carries it into areas without texture. `loosely` lets large areas move as a whole, which the
/// usual taut links make very slow.
void relax(Estimate& estimate, Workspace& work, const Reach& reach, float stiffness, bool loosely);

}  // namespace votefield::flow
