#pragma once

#include <functional>
#include <vector>

#include "matching/frame_patch.hpp"
#include "matching/layout.hpp"
#include "matching/tiles.hpp"

namespace votefield::matching {

/// A sum over a window of first[pixel] * second[pixel + shift], for some planes of two patches and
/// the planes that follow them.
struct Product {
  const double* first;
  const double* second;
  Index planes;
};

/// What to sum for the windows of a tile. The patches cover just what it reads.
struct Correlation {
  const Windows& windows;
  const Tile& tile;
  const FramePatch &first, &second;
  const std::vector<Product>& products;

  /// Of each product's surface, which holds its sum for every shift of the tile.
  Layout layout() const {
    const Pair size = tile.shifts.size();
    return {size[0], size[1], round_up(size[1], 8)};
  }
  Index surface_size() const { return layout().rows * layout().stride; }
};

/// Told a window and its surfaces, which follow each other.
using SurfaceVisitor = std::function<void(const Pair&, const double*)>;

}  // namespace votefield::matching
