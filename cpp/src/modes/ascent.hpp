#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "voting/engine.hpp"

namespace votefield {

/// How paths are followed. Lengths are in standard deviations of the kernel.
struct Pace {
  /// A path ends when it is thought to be this near its mode.
  double tolerance;
  /// Shifts below this are noise, and end a path too.
  double noise;
  /// Paths that share a cell of this side go on as one. Zero keeps all apart.
  double merge_cell = 0;
  /// Slow, straight stretches are crossed several steps at once, each time straying by at most this
  /// from the plain path. Zero takes plain steps only.
  double stray = 0;
};

struct Landings {
  Points ends;
  std::vector<std::uint32_t> end_of_slot;
};

/// Told each new position of the path from a slot. Calls for different slots may be concurrent.
using PathObserver = std::function<void(std::uint32_t, const double*)>;

/// The convergence loop: follows mean shift from every slot of `starts`. `request` gives the
/// shifts.
Landings ascend(const Voters& voters, const Request& request, const Cover& cover,
                const Tree& starts, const Pace& pace, const PathObserver& observer = {});

}  // namespace votefield
