#pragma once

#include "motion/estimate.hpp"

namespace votefield::flow {

/// Points `frames` at one level's features. What it knows of the exposure and the noise stays.
void compare(const Features& own, const Features& other, Comparison& frames);

/// Reads the change of exposure, and each feature's noise, from a sample of pixels under the
/// current flow. That is why the flow's constants suit clean and noisy frames alike.
void calibrate(Estimate& estimate);

}  // namespace votefield::flow
