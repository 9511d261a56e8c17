#pragma once

#include <array>
#include <functional>

#include "base/memory.hpp"
#include "motion/band.hpp"

namespace votefield::flow {

using Index = std::ptrdiff_t;

/// The size of one level of the pyramid.
struct Size {
  Index rows = 0, columns = 0;

  /// An odd number of cache lines.
  Index stride() const { return (columns + 2 * kPlaneMargin + 15) / 16 * 16 | 16; }
  Index area() const { return rows * columns; }
  bool holds(Index y, Index x) const { return y >= 0 && y < rows && x >= 0 && x < columns; }
  Size halved() const { return {(rows + 1) / 2, (columns + 1) / 2}; }
  Band band(Index begin, Index end) const { return {rows, columns, stride(), begin, end}; }

  /// Calls `body` for bands that cover all rows, in parallel. They do not depend on the threads.
  void for_bands(const std::function<void(const Band&)>& body) const;
  /// Calls `body(row, column, offset)` for every pixel, in parallel.
  template <class Body>
  void for_pixels(const Body& body) const {
    for_bands([&](const Band band) {
      const Body own = body;  // what it captures then stays in registers
      for (Index row = band.begin; row < band.end; ++row) {
        for (Index column = 0; column < band.columns; ++column) {
          own(row, column, row * band.stride + column);
        }
      }
    });
  }
};

/// An image of floats with a margin. It starts as zeros.
class Plane {
 public:
  Plane() = default;
  explicit Plane(Size size);

  float* data() const { return values_.data() + kPlaneMargin * (size_.stride() + 1); }
  float* row(Index number) const { return data() + number * size_.stride(); }
  float& operator[](Index offset) const { return data()[offset]; }
  Size size() const { return size_; }

  /// Fills the margin with the nearest pixels.
  void extend() const;

 private:
  Size size_;
  Buffer<float> values_;
};

struct Flow {
  Flow() = default;
  explicit Flow(Size size) : x(size), y(size) {}

  operator FlowPlanes() const { return {x.data(), y.data()}; }
  void extend() const { x.extend(), y.extend(); }

  Plane x, y;
};

/// Between flows of one size.
void copy(const Flow& from, const Flow& to);

}  // namespace votefield::flow
