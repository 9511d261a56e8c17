#pragma once

#include <optional>

#include "segmentation/joint_shift.hpp"
#include "segmentation/value_space.hpp"
#include "votefield/segmentation.hpp"

namespace votefield {

/// Noise is read at so many of the present pixels, from each to the next kNoisePairs.
inline constexpr std::size_t kNoisePlaces = 512, kNoisePairs = 12;

/// What a call will do: its options checked and filled in, and the image read accordingly.
struct Plan {
  SegmentOptions options;
  std::optional<ValueSpace> space;
  PerAxis<std::size_t> steps;  ///< pixels to a cell
  Planes cells;
  JointShift shift;

  std::size_t cell_size() const { return steps[0] * steps[1] * steps[2]; }
};

Plan plan_smoothing(const Pixels& pixels, const SmoothOptions& given);

struct SegmentPlan : Plan {
  /// Neighbours whose modes are closer than this, in range bandwidths, are one region.
  double join_distance;
  /// Regions under this size are absorbed pixel by pixel, before any is described.
  std::size_t leaf_size;
  /// The pixels against which a region counts as large or small.
  double scene_size;
};

SegmentPlan plan_segmentation(const Pixels& pixels, const SegmentOptions& given);

}  // namespace votefield
