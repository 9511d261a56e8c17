#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "voting/field_state.hpp"

namespace votefield {

/// How far apart two places on one plateau may be, in standard deviations of the kernel.
inline constexpr double kPlateauReach = 1.01;

/// On a plateau, such as evenly spaced points make, paths stop wherever their shifts become noise.
/// Links those `modes` (in the frame, densest first) that are near and have no measurable dip
/// between them, and returns for each the row of the one that stands for its plateau.
std::vector<std::uint32_t> join_plateaus(const Field::State& state, PointsView modes,
                                         std::span<const double> log_densities);

}  // namespace votefield
