#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "votefield/image.hpp"

// Dense motion and its layers (Wang, Lu and Liu, section 4.2). Bad input throws
// std::invalid_argument.

namespace votefield {

enum class MotionMethod {
  /// From coarse to fine, with occlusions filled in and the flow fitted to the frames.
  full,
  /// The paper's three steps: all peaks, the densest of them, and mean shift.
  paper,
};

struct MotionOptions {
  /// The largest displacement along the rows' axis and the columns'. Empty finds it.
  std::optional<std::array<std::int64_t, 2>> search = {};
  MotionMethod method = MotionMethod::full;
};

/// One entry for each pixel of the first frame, row-major.
struct Motion {
  /// (vx, vy), so that second[y + vy, x + vx] ≈ first[y, x]. NaN where the pixel is left out.
  std::vector<float> flow;
  /// From 0 to 1; higher where the error is likely to be smaller.
  std::vector<float> confidence;
  /// 1 where the second frame does not show the pixel.
  std::vector<std::uint8_t> occluded;
  /// Surfaces that move as one, largest first; -1 where the pixel is left out.
  std::vector<std::int32_t> layers;
  /// The range that was given, or else the least that holds the flow.
  std::array<std::int64_t, 2> search = {};
};

Motion motion(const ImageView& first, const ImageView& second, const MotionOptions& options = {});

}  // namespace votefield
