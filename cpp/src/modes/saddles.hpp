#pragma once

#include <cstdint>
#include <vector>

#include "votefield/mean_shift.hpp"
#include "voting/field_state.hpp"

namespace votefield {

/// The lowest place on the best way found between two neighbouring basins.
struct Pass {
  std::uint32_t from, to;
  double log_density;
  /// The squared width of the gap, which ranks the passes of zero density.
  double gap;
};

/// Positions are in the field's frame.
struct Landscape {
  /// Each basin's mode, or one of its points if that is denser, as it may be after blurring.
  Points summits;
  std::vector<double> log_peaks;
  /// They connect all basins.
  std::vector<Pass> passes;
  /// One row a pass.
  Points saddles;
};

Landscape find_saddles(const Field::State& state, const Clusters& basins);

}  // namespace votefield
