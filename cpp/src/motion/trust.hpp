#pragma once

#include "motion/estimate.hpp"

// How far to believe each pixel's flow.

namespace votefield::flow {

/// A flow, and what is thought of it.
struct Verdict {
  Flow flow, across, down;
  /// From 0 to 1.
  Plane confidence;
  /// Not zero where the pixel is hidden by another.
  Plane hidden;
};

/// Distrusts pixels that the flow back does not return, or where the flow
/// converges, since those are the marks of an occlusion.
void update_trust(Estimate& estimate, const Flow& back, Workspace& work);

/// The misfits must be current.
Verdict judge(Estimate&& estimate, const Flow& back, Workspace& work);

}  // namespace votefield::flow
