#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "votefield/image.hpp"
#include "votefield/points.hpp"

// Zero-mean normalised cross-correlation between two frames. Options for each axis, and positions,
// are (row, column). Displacements are (vx, vy), so that second[y + vy, x + vx] ≈ first[y, x].
// Bad input throws std::invalid_argument.

namespace votefield {

/// How a peak is placed between pixels.
enum class Refine {
  peak,      ///< by a fit to the scores around it
  gradient,  ///< by iterating on the images from there
};

/// Borrowed (vx, vy) pairs to search around, row-major.
struct Guesses {
  const double* data = nullptr;
  /// Empty for a single pair, or else the shape of the windows or of the frames.
  std::vector<std::size_t> shape = {};
};

struct MatchOptions {
  std::array<std::int64_t, 2> window = {9, 9};
  /// The radius around zero or the guess. An axis of radius zero is held there.
  std::array<std::int64_t, 2> search = {10, 10};
  /// One puts a window on every pixel. A longer step takes whole windows, from the frame's corner.
  std::array<std::int64_t, 2> step = {1, 1};
  /// Centres of windows, in place of a grid. Each moves to the nearest that the window can have.
  std::optional<PointsView> positions = {};
  /// A window whose own guess is NaN gets no peak.
  Guesses initial = {};
  /// Empty keeps all peaks.
  std::optional<std::int64_t> peaks = 4;
  Refine refine = Refine::peak;
};

/// Windows are row-major, and each has `peaks` entries, best first. Missing peaks are NaN.
struct Matches {
  /// The centres of the grid's columns and rows, or of each window if positions were given.
  std::vector<double> x, y;
  std::size_t peaks = 0;
  std::vector<float> displacements;  ///< (vx, vy) a peak
  std::vector<float> scores;         ///< at the whole displacement nearest to the peak
};

/// The local maxima of each window's correlation with the second frame (Wang, Lu and Liu, section
/// 4.2). A score uses the pixels that are present in both frames, and pools the channels.
Matches match(const ImageView& first, const ImageView& second, const MatchOptions& options = {});

}  // namespace votefield
