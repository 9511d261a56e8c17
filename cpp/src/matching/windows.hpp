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
  bool has_guesses() const { return guesses_; }
  double area() const { return static_cast<double>(size[0] * size[1]); }
  Index number(const Pair& window) const { return window[0] * counts[1] + window[1]; }
  Box pixels(const Pair& window) const {
    const Pair corner = {corners_[0][window[0]], corners_[1][window[on_grid]]};
    return {corner, corner + size};
  }
  /// The whole shift that the window searches around, unless its guess is NaN.
  std::optional<Pair> guess(const Pair& window) const {
    return guesses_ ? given_guess(window) : Pair{};
  }
  /// The shifts to score: the range, and a rim by which to tell its peaks from slopes. Empty if
  /// none of them meets the frame.
  Box shifts(const Pair& window) const {
    const std::optional<Pair> centre = guess(window);
    if (!centre) return {};
    const Box own = pixels(window);
    const Box meeting = {Pair{1, 1} - own.high, frame - own.low};
    const Box range = Box{*centre, *centre + Pair{1, 1}}.grown(radius).within(meeting);
    return range.empty() ? Box{} : range.grown(rim);
  }
  /// The centres of the grid's rows (axis 0) or columns, or of all given positions.
  std::vector<double> centres(std::size_t axis) const;

  Pair frame, size, radius, step, counts;
  /// One along an axis that is searched, and otherwise zero.
  Pair rim;
  bool on_grid;

 private:
  std::optional<Pair> given_guess(const Pair& window) const;
  void lay_grid();
  void place(const PointsView& positions);
  void check_guesses(const Guesses& guesses);

  std::array<std::vector<Index>, 2> corners_;
  const double* guesses_ = nullptr;
  enum class GuessFor { all, window, pixel } guess_for_ = GuessFor::all;
};

}  // namespace votefield::matching
