#pragma once

#include "motion/estimate.hpp"

// Letting each pixel take another velocity under which the pixels around it fit clearly better.
// Relaxation cannot get there, as it only goes downhill.

namespace votefield::flow {

void measure_misfits(const Estimate& estimate, Workspace& work);

/// Tries the rival flow if `with_rival`, and that of the four pixels at (dx, dy) and its turns.
/// The misfits must be current.
void try_neighbours(Estimate& estimate, Workspace& work, bool with_rival, Index dx, Index dy);

/// Goes back to the rival flow where only that fits, as on thin things that a vote has overruled.
/// The misfits must be current.
void restore_rival(Estimate& estimate, Workspace& work);

}  // namespace votefield::flow
