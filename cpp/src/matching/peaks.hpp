#pragma once

#include "matching/peak_kernels.hpp"
#include "matching/scorer.hpp"

namespace votefield::matching {

/// Finds the best local maxima of surfaces, and places them between pixels. Each thread has its
/// own.
class PeakFinder {
 public:
  /// Lists the surface's peaks, and returns their number. Of equal scores, the one that is fewer
  /// rows from `guess`, and then fewer columns, is the better.
  std::size_t list(const Surface& surface, const Pair& guess);

  /// Writes the best `wanted` of those listed. The displacements are whole until `flush`.
  void write_best(const Surface& surface, std::size_t wanted, float* displacements, float* scores);
  void flush();

 private:
  void sort_best(std::size_t wanted);

  Box coded_;  // the range that the codes are for, counted from `origin_`
  Pair origin_{};
  std::array<std::vector<std::uint32_t>, 2> codes_;
  Scratch<float> scores_, places_;
  Scratch<double> keys_;
  std::size_t listed_ = 0, waiting_ = 0;
  PeakBatch batch_{};
  std::array<float*, PeakBatch::kCapacity> targets_{};
};

}  // namespace votefield::matching
