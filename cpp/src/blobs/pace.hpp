#pragma once

#include <vector>

#include "blobs/program.hpp"

namespace votefield::blobs {

constexpr size_t kMaxTradeRadius = 3;
constexpr size_t kMaxTradeRows = (2 * kMaxTradeRadius + 1) * (2 * kMaxTradeRadius + 1);

/// The constants of a heavy-ball iteration.
///
/// Smooth changes of the weights limit the step, and rough ones the rate. So neighbouring blobs may
/// also trade weight, with a far longer step: that adds the Laplacian of the support's graph to the
/// preconditioner. It is at most that of the whole grid, so one step is stable on every support.
struct Pace {
  double length, momentum;
  double rate;  ///< the error shrinks by about exp(-rate) a step
  double trade_length = 0;
  Triple<size_t> trade_radius = {};

  bool trades() const { return trade_length > 0; }
  double neighbours() const {
    return (2 * trade_radius[0] + 1) * (2 * trade_radius[1] + 1) * (2 * trade_radius[2] + 1);
  }
};

/// Damps the mode of eigenvalue `lowest` critically. A boldness of 1 is the safe step; at 4 the
/// mode of the highest eigenvalue is barely stable.
Pace heavy_ball(double lowest, double highest, double boldness);
constexpr double kBoldest = 3.9;

/// The fastest first. A pace that is stable on each support can still cycle between several, so
/// more careful ones follow.
std::vector<Pace> paces_for(const Program& program);

}  // namespace votefield::blobs
