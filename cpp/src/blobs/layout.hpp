#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "base/memory.hpp"
#include "base/parallel.hpp"
#include "base/range.hpp"

namespace votefield::blobs {

using std::size_t;
/// One value for each axis of a Layout: planes, rows, columns.
template <class T>
using Triple = std::array<T, 3>;
using Box = Triple<Range>;

/// Rows are stored in multiples of this, so that any vector of floats divides them.
constexpr size_t kRowMultiple = 16;
constexpr size_t padded(size_t count) { return ceil_div(count, kRowMultiple) * kRowMultiple; }

/// The part of one row that lies in a tile.
struct Run {
  size_t tile;
  Triple<size_t> at;  ///< its first pixel
  size_t offset;      ///< where that is stored
  size_t count;
};

enum class Direction { forwards, backwards };

/// How a signal, image or volume is stored: as a volume with long rows, padded with zeros. The
/// tiles depend on the shape alone, so sums over them are the same on any number of threads.
class Layout {
 public:
  explicit Layout(std::span<const size_t> image_shape);

  std::vector<size_t> shape;   ///< the image's, in its own order of axes
  std::vector<size_t> places;  ///< for each of those axes, which of the three it is here
  Triple<size_t> extent, stride;
  Triple<size_t> tile_extent;
  std::vector<Box> tiles;

  size_t pixels() const { return extent[0] * extent[1] * extent[2]; }
  size_t storage() const { return extent[0] * stride[0]; }
  size_t offset(const Triple<size_t>& at) const {
    return at[0] * stride[0] + at[1] * stride[1] + at[2];
  }

  /// Puts one value for each of the image's axes in their places, and `rest` in the others.
  template <class T, class Value>
  Triple<T> arrange(const Value* values, T rest) const {
    Triple<T> arranged = {rest, rest, rest};
    for (size_t k = 0; k < places.size(); ++k) arranged[places[k]] = static_cast<T>(values[k]);
    return arranged;
  }

  /// The strides of a row-major array of the image's shape.
  Triple<size_t> image_strides() const;

  template <class T>
  Buffer<T> zeros() const {
    constexpr size_t kGrain = 1 << 16;
    Buffer<T> values(storage());
    parallel_ranges(storage(), kGrain, [&](size_t begin, size_t end) {
      std::fill(values.data() + begin, values.data() + end, T{});
    });
    return values;
  }

  /// As parallel_for over the tiles, but each thread starts on the same share of them every time,
  /// which is then still in its cache. Going backwards starts on what the last pass left there.
  void parallel_tiles(const std::function<void(size_t tile, size_t worker)>& body,
                      Direction direction = Direction::forwards) const;

  /// Calls `body(run, worker)` for every run; those of one tile in order, on one thread.
  template <class Body>
  void parallel_runs(const Body& body, Direction direction = Direction::forwards) const {
    const auto runs_of = [&](size_t tile, size_t worker) {
      const Box& box = tiles[tile];
      for (size_t z = box[0].begin; z < box[0].end; ++z) {
        for (size_t y = box[1].begin; y < box[1].end; ++y) {
          const Triple<size_t> at = {z, y, box[2].begin};
          body(Run{tile, at, offset(at), box[2].size()}, worker);
        }
      }
    };
    parallel_tiles(runs_of, direction);
  }
};

/// `range` widened by `margin` on each side, within [0, extent).
inline Range widened(Range range, size_t margin, size_t extent) {
  return {range.begin - std::min(range.begin, margin), std::min(extent, range.end + margin)};
}

/// The boxes of this size that cover `extent`, row-major. The first along each axis is cut short
/// by `shift`.
std::vector<Box> cover(const Triple<size_t>& extent, const Triple<size_t>& size,
                       const Triple<size_t>& shift = {});

}  // namespace votefield::blobs
