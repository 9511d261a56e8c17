#pragma once

#include "image/pixels.hpp"
#include "segmentation/joint_shift.hpp"
#include "votefield/segmentation.hpp"

namespace votefield {

/// With a `crop`, the rows of the pixels that it does not want hold nothing of use.
Smoothed smooth(const Pixels& pixels, const SmoothOptions& options, bool with_positions,
                Crop* crop);

}  // namespace votefield
