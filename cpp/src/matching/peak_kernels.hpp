#pragma once

#include <cstdint>

#include "base/isa.hpp"
#include "image/layout.hpp"

namespace votefield {

/// A peak's place is coded in 16 bits an axis.
inline constexpr std::ptrdiff_t kMaxSearch = 16000;

/// Neighbours of a peak that differ by less are equally high, so that rounding picks no corner.
inline constexpr float kScoreRounding = 1e-5f;

/// Peaks that wait to be placed between pixels.
struct PeakBatch {
  static constexpr std::size_t kCapacity = 256;

  /// The scores at the peak and beside it. Index 0 is along the rows' axis, that is, y.
  float centre[kCapacity], before[2][kCapacity], after[2][kCapacity];
  /// The score at the corner that lies between the higher neighbours.
  float corner[kCapacity];
  /// The result: less than half a pixel in size.
  float offset[2][kCapacity];
};

struct PeakKernels {
  /// Lists the local maxima of a Surface, and returns their number. Of equal neighbours the first
  /// counts. A place is the bits of `row_codes[row] | column_codes[column]`.
  std::size_t (*list)(Layout range, const float* surface, const std::uint32_t* row_codes,
                      const std::uint32_t* column_codes, float* scores, float* places);

  /// Drops listed peaks that cannot be among the best four, and returns how many are left.
  std::size_t (*thin)(std::size_t count, float* scores, float* places);

  /// Fits a tilted Gaussian to each peak, or a paraboloid where a score is not positive.
  void (*fit)(PeakBatch& batch, std::size_t count);
};
VOTEFIELD_DISPATCH(PeakKernels, peak_kernels)

}  // namespace votefield
