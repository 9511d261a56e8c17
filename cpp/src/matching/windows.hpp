#pragma once

#include <optional>
#include <vector>

#include "matching/box.hpp"
#include "votefield/matching.hpp"

namespace votefield::matching {

/// The checked options: where each window lies, and which shifts it tries. Windows are named by
/// their (row, column) on the grid; given positions make a grid of one column.
class Windows {
 public:
  Windows(const Pair& frame_size, const MatchOptions& options);

  Index count() const { return counts[0] * counts[1]; }
  Index number(const Pair& window) const { return window[0] * counts[1] + window[1]; }
  Box pixels(const Pair& window) const;
  /// The whole shift that the window searches around, unless its guess is NaN.
  std::optional<Pair> guess(const Pair& window) const;
  /// The shifts to score: the range, and a rim by which to tell its peaks from slopes. Empty if
  /// none of them meets the frame.
  Box shifts(const Pair& window) const;
  /// The centres of the grid's rows (axis 0) or columns, or of all given positions.
  std::vector<double> centres(std::size_t axis) const;

  Pair frame, size, radius, step, counts;
  /// One along an axis that is searched, and otherwise zero.
  Pair rim;
  bool on_grid;

 private:
  void lay_grid();
  void place(const PointsView& positions);
  void check_guesses(const Guesses& guesses);

  std::array<std::vector<Index>, 2> corners_;
  const double* guesses_ = nullptr;
  enum class GuessFor { all, window, pixel } guess_for_ = GuessFor::all;
};

}  // namespace votefield::matching
