#pragma once

#include <cstdint>
#include <span>

#include "image/pixels.hpp"
#include "regions/connected.hpp"
#include "segmentation/appearance.hpp"
#include "votefield/segmentation.hpp"

// `chosen` is the cell of each pixel, or null if cells are pixels.

namespace votefield {

/// Links between neighbouring pixels, by the distance between their cells' modes.
Links link_pixels(const Lattice& lattice, const Planes& modes, const std::uint32_t* chosen);

/// The level of a link between modes `distance` range bandwidths apart.
std::uint8_t link_level(double distance);

struct Leaves {
  Regions regions;
  Buffer<Histogram> shares;
  /// For each leaf, its mean in each compared channel and then its variances, with the channel's
  /// range as 0 to 1.
  Points tones;
};

Leaves describe_leaves(const Pixels& pixels, std::span<const Interval> ranges, Labelling labelling,
                       const Appearance* bins, const std::uint32_t* chosen);

}  // namespace votefield
