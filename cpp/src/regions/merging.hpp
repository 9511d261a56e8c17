#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "regions/graph.hpp"

namespace votefield {

/// What it costs to merge two regions. Regions and borders keep their numbers in the graph.
class MergeCost {
 public:
  virtual ~MergeCost() = default;

  /// Any number but NaN.
  virtual float cost(std::uint32_t first, std::uint32_t second, std::uint32_t border) const = 0;
  virtual double size(std::uint32_t region) const = 0;
  /// Region `kept` takes in `gone`, and the border between them vanishes.
  virtual void merge_regions(std::uint32_t kept, std::uint32_t gone, std::uint32_t border) = 0;
  /// Two borders have come to lie between the same regions.
  virtual void merge_borders(std::uint32_t kept, std::uint32_t gone) = 0;
};

struct Merge {
  std::uint32_t kept, gone;
  float cost;  ///< the highest so far
};

/// Merges the cheapest pair of neighbours until none is left that costs at most `limit`. A region's
/// borders are all priced anew only when it has grown by a sixteenth; otherwise one that swallows
/// thousands of small neighbours would take quadratic time. A merge's own price is always current.
std::vector<Merge> merge_cheapest_first(const RegionGraph& graph, MergeCost& model,
                                        float limit = std::numeric_limits<float>::infinity());

}  // namespace votefield
