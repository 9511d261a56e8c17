#pragma once

#include <cstdint>
#include <vector>

#include "regions/connected.hpp"
#include "regions/links.hpp"

namespace votefield {

/// Where two regions touch.
struct Border {
  std::uint32_t first, second;
  std::uint32_t length;  ///< in links
  float level;           ///< the mean of theirs
};

struct RegionGraph {
  std::vector<Border> borders;
  /// For each region, the faces of its pixels that meet the image's edge or an absent pixel.
  std::vector<double> outer_lengths;
};

RegionGraph region_graph(const Links& links, const Labelling& regions);

}  // namespace votefield
