#pragma once

#include <Eigen/Core>

#include "image/frame_pair.hpp"
#include "matching/frame_patch.hpp"
#include "matching/refine_kernels.hpp"
#include "matching/tiles.hpp"

namespace votefield::matching {

/// Moves peaks to where the resampled second frame best fits the window, up to gain and offset.
/// Each thread has its own.
class Refiner {
 public:
  Refiner(const FramePair& frames, const Windows& windows);

  void load(const Tile& tile);
  /// Stops at the first NaN. A peak stays where it is if its iteration leaves it or has too few
  /// pixels.
  void refine(const Pair& window, float* displacements, std::size_t count);

 private:
  using Terms = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, kAffineTerms>;
  using System =
      Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, kAffineTerms, kAffineTerms>;

  /// Returns whether the result has gaps.
  bool resample(const Pair& corner, const std::array<double, 2>& shift);
  /// Sets up the fit over the window's pixels, or over those that the resampling has too.
  bool prepare(const Pair& corner, bool around_gaps);
  void refine_peak(const Pair& corner, float* displacement);

  const Windows& windows_;
  FramePatch first_, second_;
  const Layout layout_;
  const Index plane_size_, length_;
  Scratch<double> resampled_, rows_, terms_, probes_;
  System inverse_;
  bool prepared_ = false;  // for the whole of the current window
};

}  // namespace votefield::matching
