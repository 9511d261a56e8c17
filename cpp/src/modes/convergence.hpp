#pragma once

#include <cstddef>

namespace votefield {

// Gaussian blurring mean shift never converges short of a single point: clusters collapse within a
// few steps, and then drift together ever more slowly. A run ends between those two phases.

/// A step below this, in bandwidths, is drift. Two equal clusters 2.9 bandwidths apart take it.
inline constexpr double kBlurringDrift = 0.05;
inline constexpr std::size_t kMaxBlurringSteps = 500;

/// Whether the collapse is over. Among very many clusters a few are always in mid-merger, and
/// waiting for those would blur large data more than small.
constexpr bool blurring_has_settled(std::size_t still_collapsing, std::size_t total) {
  return 50 * still_collapsing <= total;
}

}  // namespace votefield
