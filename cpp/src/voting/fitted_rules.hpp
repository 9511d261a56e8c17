#pragma once

#include "voting/weighted_points.hpp"

namespace votefield {

/// The Gaussian's H by Rule::plugin or Rule::likelihood. `walls` is empty if there are none.
Points fitted_bandwidth(const WeightedPoints& points, Rule rule, const Bounds& walls);

}  // namespace votefield
