#pragma once

#include <atomic>

#include "base/range.hpp"
#include "segmentation/planes.hpp"
#include "votefield/kernel.hpp"

namespace votefield {

/// Says that the cells are a box out of a larger image, and which of them need a mode. Those must
/// be more than window_reach from any side that was cut.
struct Crop {
  PerAxis<std::size_t> origin, whole_shape;
  PerAxis<Range> wanted;
  /// Set if a window reached over a cut. The modes are then of no use.
  std::atomic<bool> strayed = false;
};

/// The distance in cells beyond which none votes.
double window_reach(Kernel kernel, double bandwidth);

struct JointShift {
  PerAxis<double> bandwidths;  ///< in cells
  Kernel kernel;
  bool blurring;
  std::size_t max_steps;
  Crop* crop = nullptr;
};

/// The value of each cell's mode, for values in range bandwidths. If `moves` is given, it gets how
/// far the cell moved along each of the three axes.
Planes joint_modes(const Planes& cells, const JointShift& shift, Planes* moves = nullptr);

}  // namespace votefield
