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
  /// Where a window and its first shift lie in the patches and in the tile's surfaces.
  struct Place {
    Index first, second;
    DoubleRows surface;
    Index surface_size;
  };

  void list_products();
  /// Both return whether any score is in doubt.
  bool score_whole(const Place& place, Layout layout, float* scores);
  bool score_overlaps(const Place& place, Layout layout, float* scores, double least_overlap) const;
  /// Zero if the window can have no score.
  double least_overlap(const Place& place);

  const Windows& windows_;
  FramePatch first_, second_;
  WindowStatistics first_windows_, second_windows_;
  bool whole_ = false;
  std::vector<Product> products_;
  SlidingSums sliding_;
  FourierSums fourier_;
  std::vector<double> means_;
  Scratch<float> scores_;
};

}  // namespace votefield::matching
