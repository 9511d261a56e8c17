#pragma once

#include "matching/products.hpp"

namespace votefield::matching {

/// Sums products directly. The tile is cut into strips at the windows' sides; each strip's sums run
/// down the tile, and each window's sums run across the strips.
class SlidingSums {
 public:
  void correlate(const Correlation& job, const SurfaceVisitor& visit);

 private:
  /// Moves a strip's surfaces to the windows whose top is at `top`, from those a step above.
  void descend(const Correlation& job, Index top, bool afresh, Index left, Index width,
               double* strip);

  Scratch<double> surfaces_;
  std::vector<Index> cuts_;
  std::vector<double> firsts_;
  std::vector<const double*> seconds_;
};

}  // namespace votefield::matching
