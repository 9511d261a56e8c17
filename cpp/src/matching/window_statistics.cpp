#include "matching/window_statistics.hpp"

#include <cmath>

#include "base/parallel.hpp"
#include "matching/score_kernels.hpp"

namespace votefield::matching {

void WindowStatistics::fold(Fold how, const double* values, Index row_step, double* folded) {
  constexpr Index kLongFold = 1 << 18;
  if (patch_.plane_size > kLongFold) checkpoint();
  const Pair size = patch_.box.size();
  window_sum_kernels().fold_windows(how, {size[0], size[1], patch_.stride}, values, window_[0],
                                    window_[1], row_step, folded,
                                    scratch_.fit(patch_.plane_size + patch_.stride));
}

void WindowStatistics::sum(Index row_step, bool as_scales) {
  // Running sums round by some 1e-15 of their largest terms. The product of two floors, and of two
  // counts, must not underflow.
  constexpr double kSureShare = 1e-10, kLeastFloor = 1e-140;
  const auto area = static_cast<double>(window_[0] * window_[1]);
  floor = std::max(kSureShare * area * patch_.largest_square, kLeastFloor);
  // Variation that is only the rounding of a large offset is in doubt too.
  floor = std::max(floor, area * std::pow(kFlatShare * patch_.largest_mean, 2));
  knows_flat_ = has_doubts = false;

  planes_.fit((5 + patch_.channels) * patch_.plane_size);
  for (Index c = 0; c < patch_.channels; ++c) fold(Fold::sum, patch_.centred(c), row_step, sums(c));
  fold(Fold::sum, patch_.squares(), row_step, squares());
  if (!as_scales) return fold(Fold::sum, patch_.presence(), row_step, counts());
  const Pair corners = patch_.box.size() - window_ + Pair{1, 1};
  has_doubts = score_kernels().scales({corners[0], corners[1], patch_.stride}, row_step, squares(),
                                      sums(0), patch_.channels, patch_.plane_size, area, floor);
}

const double* WindowStatistics::flat() {
  double *flags = plane(2), *least = plane(3), *greatest = plane(4);
  if (knows_flat_) return flags;
  knows_flat_ = true;
  const Index count = (patch_.box.size()[0] - window_[0] + 1) * patch_.stride;
  std::fill_n(flags, count, 1.0);
  for (Index c = 0; c < patch_.channels; ++c) {
    fold(Fold::least, patch_.values(c), 1, least);
    fold(Fold::greatest, patch_.values(c), 1, greatest);
    for (Index i = 0; i < count; ++i) {
      flags[i] = greatest[i] - least[i] > kFlatShare * std::abs(greatest[i]) ? 0 : flags[i];
    }
  }
  return flags;
}

}  // namespace votefield::matching
