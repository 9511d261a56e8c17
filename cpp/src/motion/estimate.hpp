#pragma once

#include "motion/picture.hpp"
#include "motion/vote_kernels.hpp"

namespace votefield::flow {

/// The largest displacement in size along the rows' axis and the columns'. It may be infinite.
using Reach = std::array<float, 2>;

/// What is known of the motion from one frame to the other, at one level of the pyramid.
struct Estimate {
  Estimate() = default;
  /// At rest.
  explicit Estimate(Size size) : flow(size), across(size), down(size), trust(size) {}

  Size size() const { return trust.size(); }
  SlopePlanes slopes() const { return {across, down}; }

  /// The flow and its slopes are kept extended.
  Flow flow, across, down;
  /// From 0 to 1: how much the pixel's flow counts. Zero in the margin.
  Plane trust;
  /// The frame that the flow starts from.
  const Picture* picture = nullptr;
  Comparison frames{};
  /// The projection on directions in which the frames show only noise.
  Damping blindness{};
  /// How much a difference of colour says about an edge: 1 in clean frames, and less in noise.
  float edge_clarity = 1;
};

/// The planes that the steps of one Estimate work in.
struct Workspace {
  Workspace() = default;
  explicit Workspace(Size size)
      : misfits(size),
        mean_misfits(size),
        rival(size),
        next(size),
        across_links(size),
        down_links(size),
        step(size) {
    for (Plane& plane : scratch) plane = Plane(size);
  }

  Equations equations() const {
    return {scratch[0].data(), scratch[1].data(), scratch[2].data(), scratch[3].data(),
            scratch[4].data()};
  }

  /// As measure_misfits left them.
  Plane misfits, mean_misfits;
  /// Another flow for each pixel to consider.
  Flow rival;
  /// The rest hold nothing between steps.
  Flow next;
  std::array<Plane, 5> scratch;
  /// These keep a margin of zeros.
  Plane across_links, down_links;
  Flow step;
};

}  // namespace votefield::flow
