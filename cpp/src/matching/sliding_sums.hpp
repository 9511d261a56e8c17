#pragma once

#include <optional>

#include "matching/products.hpp"

namespace votefield::matching {

/// Sums products directly. The tile is cut into strips at the windows' sides; each strip's sums run
/// down the tile, and each window's sums run across the strips.
class SlidingSums {
 public:
  void correlate(const Correlation& job, const SurfaceVisitor& visit);

 private:
  /// Adds the products of `rows` rows from `top`, and takes away those of as many from `old_top`.
  void add_rows(const Correlation& job, Index strip, Index rows, Index top,
                std::optional<Index> old_top, double* surfaces);
  /// Moves a strip's surfaces to this row of windows, from the one above.
  void descend(const Correlation& job, Index strip, Index row, double* surfaces);

  /// How many steps down make a window, if their sums are kept to be taken away again.
  Index kept_steps_ = 0;
  Scratch<double> kept_;
  Scratch<double> surfaces_;
  std::vector<Index> cuts_;
  std::vector<double> firsts_;
  std::vector<const double*> seconds_;
};

}  // namespace votefield::matching
