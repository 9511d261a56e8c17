#pragma once

#include <vector>

#include "image/pixels.hpp"
#include "motion/plane.hpp"
#include "motion/scaling.hpp"

namespace votefield::flow {

Size size_of(const Pixels& frame);

/// A frame at one level of the pyramid.
struct Picture {
  Size size() const { return presence.size(); }
  ColorPlanes color_planes() const;

  /// Lightness from about 0 to 100 and, unless the frame is grey, two differences of colour.
  /// Absent pixels are filled in from around them.
  std::vector<Plane> colors;
  /// From 0 to 1. Gaps that are narrow enough to interpolate count as mostly present.
  Plane presence;
};

/// The frame and its halvings, finest first.
std::vector<Picture> pyramid(const Pixels& frame, const Scaling& scaling, std::size_t levels);

/// What is compared between frames: lightness, its two derivatives, which shading hardly changes,
/// and the differences of colour.
struct Features {
  Features() = default;
  explicit Features(const Picture& picture);

  /// As the coefficients of cubic B-splines, whose slight blur holds down noise and aliasing.
  std::vector<Plane> splines;
  /// One where they owe nothing to absent pixels or to the margin, and falling to zero.
  Plane usable;
};

}  // namespace votefield::flow
