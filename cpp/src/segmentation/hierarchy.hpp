#pragma once

#include <span>

#include "regions/merging.hpp"
#include "votefield/segmentation.hpp"

namespace votefield {

/// Records the merges. Those of negative cost are made for good: they form the hierarchy's leaves.
Hierarchy make_hierarchy(Regions leaves, std::span<const Merge> merges);

}  // namespace votefield
