#pragma once

#include "motion/compare_kernels.hpp"

namespace votefield {

/// One plane for the link from each pixel to the next in its row, and one for that to the next row.
struct LinkPlanes {
  float *across, *down;
};

/// How the flow changes from one pixel to the next along each axis, where it is smooth.
struct SlopePlanes {
  FlowPlanes across, down;
};

/// What is added to every pixel's matrix, to shorten its step.
struct Damping {
  float xx, xy, yy;
};

struct RelaxKernels {
  /// How strongly each link holds the flow to its slope: less across edges of colour, and less the
  /// more it is already broken. A strain below `elastic` does not weaken it. Links that leave the
  /// frame get zero.
  void (*link)(Band band, ColorPlanes colors, float edge_clarity, FlowPlanes flow,
               SlopePlanes slopes, float stiffness, float elastic, LinkPlanes links);

  /// Adds the links to the equations for a step from `flow`, inverts each pixel's matrix in place,
  /// and zeroes `step`.
  void (*invert)(Band band, LinkPlanes links, FlowPlanes flow, SlopePlanes slopes, Damping damping,
                 Equations equations, FlowPlanes step);

  /// Over-relaxes one colour of the chessboard in the band's first row.
  void (*sweep)(Band band, int color, LinkPlanes links, Equations equations, FlowPlanes step);

  /// Adds at most `longest` of the step to one component of the flow, which stays within `reach`.
  void (*advance)(Band band, const float* step, float longest, float reach, float* flow);
};
VOTEFIELD_DISPATCH(RelaxKernels, relax_kernels)

}  // namespace votefield
