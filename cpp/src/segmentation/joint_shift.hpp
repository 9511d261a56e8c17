#pragma once

#include "segmentation/planes.hpp"
#include "votefield/kernel.hpp"

namespace votefield {

struct JointShift {
  PerAxis<double> bandwidths;  ///< in cells
  Kernel kernel;
  bool blurring;
  std::size_t max_steps;
};

/// The value of each cell's mode, for values in range bandwidths. If `moves` is given, it gets how
/// far the cell moved along each of the three axes.
Planes joint_modes(const Planes& cells, const JointShift& shift, Planes* moves = nullptr);

}  // namespace votefield
