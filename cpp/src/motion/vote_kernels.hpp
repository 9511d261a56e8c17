#pragma once

#include "motion/relax_kernels.hpp"

namespace votefield {

/// The neighbours that vote at a pixel, and the weight that their distance gives them.
struct Electorate {
  static constexpr int kMost = 128;

  int count;
  struct Voter {
    int dx, dy;
    float log2_weight;
  } voters[kMost];
};

struct Ballot {
  /// How often a vote halves for each unit of difference in colour.
  float color_rate;
  /// How often it halves at a pixel with no trust if the voter lies in front, since what is hidden
  /// belongs to the background.
  float nearness_rate;
  /// Of the kernel on velocities.
  float bandwidth;
  /// Whether mean shift starts from the votes' median, or from the pixel's own velocity.
  bool from_median;
  int steps;
  /// The share of the fitted correction that the slopes take.
  float slope_rate;
};

struct VoteKernels {
  /// Moves each pixel to a mode of its neighbours' velocities, which are carried to it along its
  /// slopes, and updates those in place. `trust` weighs the voters, and is zero in the margin.
  void (*settle)(Band band, const Electorate& electorate, const Ballot& ballot, ColorPlanes colors,
                 const float* trust, const float* nearness, FlowPlanes flow, SlopePlanes slopes,
                 FlowPlanes settled);
};
VOTEFIELD_DISPATCH(VoteKernels, vote_kernels)

}  // namespace votefield
