#pragma once

#include "matching/frame_patch.hpp"
#include "matching/window_sum_kernels.hpp"

namespace votefield::matching {

/// Planes in the layout of a patch that describe the window whose corner is at each pixel.
class WindowStatistics {
 public:
  WindowStatistics(const FramePatch& patch, const Pair& window) : patch_(patch), window_(window) {}

  /// Sums the centred patch, for corners in every `row_step`-th row. With `as_scales` the squares
  /// become the scales that give unit length, and otherwise the counts are filled.
  void sum(Index row_step, bool as_scales);

  double* sums(Index channel) const { return plane(5 + channel); }
  double* squares() const { return plane(0); }
  double* counts() const { return plane(1); }
  /// Not zero where the window's present pixels are all alike. Worked out when first asked for.
  const double* flat();

  /// The least sum of squared deviations whose rounding does not show in a score.
  double floor = 0;
  /// Whether any scale is NaN, because its window lies below the floor.
  bool has_doubts = false;

 private:
  double* plane(Index number) const { return planes_.data() + number * patch_.plane_size; }
  void fold(Fold how, const double* values, Index row_step, double* folded);

  const FramePatch& patch_;
  const Pair window_;
  Scratch<double> planes_, scratch_;
  bool knows_flat_ = false;
};

}  // namespace votefield::matching
