#pragma once

#include <cstdint>

#include "regions/connected.hpp"
#include "segmentation/appearance.hpp"
#include "segmentation/pixels.hpp"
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
};

Leaves describe_leaves(const Pixels& pixels, Labelling labelling, const Appearance* bins,
                       const std::uint32_t* chosen);

}  // namespace votefield
