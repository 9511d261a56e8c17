#pragma once

#include <cstdint>

#include "segmentation/histogram_kernels.hpp"
#include "segmentation/planes.hpp"
#include "segmentation/value_space.hpp"

namespace votefield {

/// A cell's two bins in a histogram: one for its colour and roughness, one for its texture.
struct Appearance {
  std::uint8_t color, texture;
};

/// Sorts the cells into bins that are fitted to this image. At least one cell is present.
Buffer<Appearance> classify_cells(const Planes& cells, const ValueSpace& space);

}  // namespace votefield
