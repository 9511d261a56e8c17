#pragma once

#include "motion/plane.hpp"
#include "motion/plane_kernels.hpp"

// Each of these reads the margin of its input, and extends its result.

namespace votefield::flow {

HalfTaps gaussian_taps(float sigma);

void filter(const Plane& from, const HalfTaps& taps, const Plane& to);

Plane halved(const Plane& from);
/// To a size that halves to that of `from`.
Plane enlarged(const Plane& from, Size size, float gain = 1);
Flow enlarged(const Flow& from, Size size, float gain);

}  // namespace votefield::flow
