#pragma once

#include <functional>

#include "modes/survey.hpp"
#include "votefield/mean_shift.hpp"

namespace votefield {

/// No survey has more points.
inline constexpr std::size_t kLargestSurvey = 160'000;

struct AutoChoice {
  Points bandwidth;
  /// The level to merge the tree of all the points at.
  std::function<double(const ModeTree&)> prominence;
};

/// What auto_mean_shift chooses for the Gaussian, given only the kLargestSurvey + 1 points of
/// highest priority, in their order.
AutoChoice choose_from_sample(PointsView sample, Weights weights, const Census& census);

}  // namespace votefield
