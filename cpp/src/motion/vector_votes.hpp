#pragma once

#include "motion/estimate.hpp"

// Mean shift in (x, y, vx, vy) with each pixel held in its place. Both leave the old flow as the
// workspace's rival.

namespace votefield::flow {

/// Moves each pixel to the main mode among its trusted neighbours of like colour, and fits its
/// slopes to them. That sharpens the flow's edges and fills in what is hidden.
void follow_neighbours(Estimate& estimate, Workspace& work, bool with_slopes);

/// Moves each pixel from its own velocity to the nearest mode, whatever the colours.
void climb_to_modes(Estimate& estimate, Workspace& work);

}  // namespace votefield::flow
