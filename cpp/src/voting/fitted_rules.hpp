#pragma once

#include "voting/weighted_points.hpp"

namespace votefield {

/// The Gaussian's H by Rule::plugin or Rule::likelihood.
Points fitted_bandwidth(const WeightedPoints& points, Rule rule);

}  // namespace votefield
