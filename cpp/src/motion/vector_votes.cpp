#include "motion/vector_votes.hpp"

#include <cmath>
#include <numbers>

#include "motion/depth.hpp"
#include "motion/filters.hpp"

namespace votefield::flow {
namespace {

// The eight nearest pixels, and one in five of the rest on a lattice that is the same when turned.
Electorate make_electorate() {
  constexpr int kRadius = 8;
  constexpr float kSigma = 8;
  Electorate electorate{};
  const float rate = -std::numbers::log2e_v<float> / (2 * kSigma * kSigma);
  for (int dy = -kRadius; dy <= kRadius; ++dy) {
    for (int dx = -kRadius; dx <= kRadius; ++dx) {
      const int square = dx * dx + dy * dy;
      const bool near = square <= 2;
      if (!near && ((dx + 2 * dy) % 5 != 0 || square > kRadius * (kRadius + 1))) continue;
      electorate.voters[electorate.count++] = {
          dx, dy, rate * static_cast<float>(square) - (near ? 0.5f : 0)};
    }
  }
  return electorate;
}

void settle(Estimate& estimate, Workspace& work, const Ballot& ballot) {
  guess_nearness(estimate.flow, work.scratch[0]);
  static const Electorate electorate = make_electorate();
  estimate.size().for_bands([&](const Band& band) {
    vote_kernels().settle(band, electorate, ballot, estimate.picture->color_planes(),
                          estimate.trust.data(), work.scratch[0].data(), estimate.flow,
                          estimate.slopes(), work.rival);
  });
  std::swap(estimate.flow, work.rival);
  estimate.flow.extend();
}

}  // namespace

void follow_neighbours(Estimate& estimate, Workspace& work, bool with_slopes) {
  settle(estimate, work,

         {.color_rate = 0.3f * estimate.edge_clarity,
          .nearness_rate = 5,
          .bandwidth = 0.18f,
          .from_median = true,
          .steps = 1,
          .slope_rate = with_slopes ? 0.7f : 0});
  if (!with_slopes) return;
  for (Plane* slope :
       {&estimate.across.x, &estimate.across.y, &estimate.down.x, &estimate.down.y}) {
    slope->extend();
    filter(*slope, gaussian_taps(2.8f), work.scratch[0]);
    std::swap(*slope, work.scratch[0]);
  }
}

void climb_to_modes(Estimate& estimate, Workspace& work) {
  settle(estimate, work,
         {.color_rate = 0,
          .nearness_rate = 0,
          .bandwidth = 2,
          .from_median = false,
          .steps = 10,
          .slope_rate = 0});
}

}  // namespace votefield::flow
