#pragma once

#include <cstdint>
#include <span>

#include "voting/tile_scan.hpp"

namespace votefield {

/// If the loaded `slots` are summed faster as two tiles, reorders them and returns the size of the
/// first. Otherwise returns their number.
std::size_t split_tile(const TileScan& scan, const Tree& queries, std::span<std::uint32_t> slots);

}  // namespace votefield
