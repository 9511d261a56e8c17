#pragma once

#include <functional>
#include <vector>

#include "image/layout.hpp"
#include "matching/frame_patch.hpp"
#include "matching/tiles.hpp"

namespace votefield::matching {

/// A sum over a window of first[pixel] * second[pixel + shift], for some planes of two patches and
/// the planes that follow them. Its surface holds the sum for each shift.
struct Product {
  const double* first;
  const double* second;
  Index planes;
  Layout shifts;
  Index offset;  ///< of its surface among all

  Index end() const { return offset + shifts.rows * shifts.stride; }
};

/// What to sum for the windows of a tile. The patches cover just what it reads.
struct Correlation {
  const Windows& windows;
  const Tile& tile;
  const FramePatch &first, &second;
  const std::vector<Product>& products;
};

/// Told a window and its surfaces.
using SurfaceVisitor = std::function<void(const Pair&, const double*)>;

}  // namespace votefield::matching
