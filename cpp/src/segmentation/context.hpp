#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/memory.hpp"
#include "regions/graph.hpp"
#include "segmentation/histogram_kernels.hpp"

namespace votefield {

/// The mean over a border of ln(1 + kLinkGain d), for the distances d between its pixels' modes.
float border_contrast(const Border& border);

/// For each border, the distance between the surroundings of its two sides, from 0 to sqrt(2).
///
/// Regions vote their histograms to their neighbours, again and again, and a border lets the less
/// through the more contrast it has. Inside a texture the votes find a way round each edge and both
/// sides come to agree; across an object's outline they do not. `cell_side` is in pixels.
std::vector<float> context_gaps(const RegionGraph& graph, std::span<const std::int64_t> sizes,
                                const Buffer<Histogram>& shares, double cell_side);

}  // namespace votefield
