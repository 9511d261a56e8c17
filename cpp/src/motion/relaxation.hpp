#pragma once

#include "motion/estimate.hpp"

namespace votefield::flow {

/// One Gauss-Newton step on a robust energy: the trusted pixels' features should agree, and the
/// flow should follow its slopes except across edges. It places the flow between pixels, and
/// carries it into areas without texture.
void relax(Estimate& estimate, Workspace& work, const Reach& reach, float stiffness);

}  // namespace votefield::flow
