#pragma once

#include "base/memory.hpp"
#include "image/pixels.hpp"
#include "matching/box.hpp"

namespace votefield::matching {

/// A box of a frame in double precision. Its planes share one layout, and a kernel may read a
/// vector past the end of any row.
class FramePatch {
 public:
  explicit FramePatch(const Pixels& frame);

  /// Reads `values`. The box may reach past the frame.
  void load(const Box& pixels);
  /// Fills the other planes.
  void centre();

  Index offset(const Pair& pixel) const {
    return (pixel[0] - box.low[0]) * stride + pixel[1] - box.low[1];
  }
  /// NaN where absent, and scaled by a power of two to at most 1 in size.
  double* values(Index channel) const { return plane(channel); }
  /// The values less a constant near their mean. These three are zero where absent.
  double* centred(Index channel) const { return plane(channels + channel); }
  double* squares() const { return plane(2 * channels); }
  double* presence() const { return plane(2 * channels + 1); }

  /// Whether moving along the axis never changes a pixel's presence.
  bool alike_along(std::size_t axis) const { return inside[axis] && !has_gaps; }
  bool complete() const { return alike_along(0) && alike_along(1); }

  const Index channels;
  Box box;
  Index stride = 0, plane_size = 0;
  /// Whether the frame has all of the box's rows, and all of its columns.
  std::array<bool, 2> inside{};
  /// Whether any of the frame's own pixels is absent.
  bool has_gaps = false;
  double largest_square = 0, largest_mean = 0;

 private:
  double* plane(Index number) const { return planes_.data() + number * plane_size; }

  const Pixels& frame_;
  double gain_;
  Scratch<double> planes_, run_;
};

}  // namespace votefield::matching
