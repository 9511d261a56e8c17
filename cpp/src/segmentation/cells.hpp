#pragma once

#include <cstdint>

#include "segmentation/planes.hpp"
#include "segmentation/value_space.hpp"

// A wide window gains nothing from every pixel. Mean shift then runs on cells of several pixels,
// and each pixel takes the mode of the nearby cell that suits it best, so edges stay sharp.

namespace votefield {

/// The mean of each cell of `steps` pixels, encoded. A cell with no present pixel is absent.
Planes read_cells(const Pixels& pixels, const ValueSpace& space, const PerAxis<std::size_t>& steps);

inline constexpr std::uint32_t kNoCell = ~0u;

/// For each pixel its own cell or one next to it, or kNoCell if the pixel is absent.
Buffer<std::uint32_t> choose_cells(const Pixels& pixels, const ValueSpace& space,
                                   const PerAxis<std::size_t>& steps, const Planes& modes);

}  // namespace votefield
