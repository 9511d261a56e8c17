#pragma once

#include "image/frame_pair.hpp"
#include "matching/fourier_sums.hpp"
#include "matching/sliding_sums.hpp"
#include "matching/window_statistics.hpp"

namespace votefield::matching {

/// A window's scores over its range of shifts, with a rim of one all round. Shifts without a score,
/// and the rim of an axis that is not searched, are -infinity.
struct Surface {
  const float* scores;  ///< at `range.low`
  Index stride;
  Box range;
};

/// Scores the windows of one tile after another. Each thread has its own.
class Scorer {
 public:
  using Visitor = std::function<void(const Pair&, const Surface&)>;

  Scorer(const FramePair& frames, const Windows& windows);

  /// Visits each window that can have a peak.
  void score(const Tile& tile, const Visitor& visit);

 private:
  /// A window's shifts, and where it and the first of them lie in the patches.
  struct Place {
    Box shifts;
    Index first, second;
    /// The fewest pixels for a score; zero if the window can have none.
    double least_overlap;
  };

  Place place_of(const Pair& window, const Box& shifts);
  void score_rows(const Tile& tile, const Visitor& visit);
  void score_windows(const Tile& tile, const Visitor& visit);
  void list_products(const Tile& tile);
  /// These two take the surfaces of the products, and the tile's shifts that the window skips.
  void score_whole(const Place& place, const double* surfaces, const Pair& skipped, Layout layout,
                   float* scores);
  /// Returns whether any score is in doubt.
  bool score_overlaps(const Place& place, const double* surfaces, const Pair& skipped,
                      Layout layout, float* scores) const;
  bool has_doubts_in_whole(const Place& place) const;
  void settle(const Place& place, float* scores, Index stride);
  Surface finish(const Place& place, float* scores, Index stride) const;

  const Windows& windows_;
  FramePatch first_, second_;
  WindowStatistics first_windows_, second_windows_;
  bool whole_ = false;
  std::vector<Product> products_;
  SlidingSums sliding_;
  FourierSums fourier_;
  std::vector<double> means_;
  Scratch<double> column_sums_;
  Scratch<float> scores_;
};

}  // namespace votefield::matching
