#include "blobs/layout.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

namespace votefield::blobs {
namespace {

// Strides of a large power of two would put all the rows that a filter reads in one cache set.
size_t staggered(size_t stride) { return stride % 128 == 0 ? stride + kRowMultiple : stride; }

std::vector<size_t> place_axes(std::span<const size_t> shape) {
  constexpr size_t kShortRow = 48;
  std::vector<size_t> order(shape.size()), places(shape.size());
  std::iota(order.begin(), order.end(), 0);
  if (shape.back() < kShortRow) {
    std::ranges::stable_sort(order, {}, [&](size_t axis) { return shape[axis]; });
  }
  std::stable_partition(order.begin(), order.end(), [&](size_t axis) { return shape[axis] == 1; });
  for (size_t k = 0; k < order.size(); ++k) places[order[k]] = 3 - order.size() + k;
  return places;
}

}  // namespace

Layout::Layout(std::span<const size_t> image_shape)
    : shape(image_shape.begin(), image_shape.end()), places(place_axes(image_shape)) {
  constexpr size_t kTilePixels = 1 << 14, kPlanes = 8;
  extent = arrange<size_t>(shape.data(), 1);
  stride[2] = 1;
  stride[1] = staggered(padded(extent[2]));
  stride[0] = staggered(extent[1] * stride[1]);

  const bool volume = extent[0] > 1;
  const size_t longest_run = volume ? 256 : extent[1] > 1 ? 1024 : kTilePixels;
  const size_t columns = padded(ceil_div(extent[2], ceil_div(extent[2], longest_run)));
  const size_t rows = volume ? 64 : std::max<size_t>(32, padded(kTilePixels / columns));
  tile_extent = {std::min(extent[0], kPlanes), std::min(extent[1], rows), columns};
  tiles = cover(extent, tile_extent);
}

Triple<size_t> Layout::image_strides() const {
  Triple<size_t> strides = {};
  for (size_t k = shape.size(), step = 1; k-- > 0; step *= shape[k]) strides[places[k]] = step;
  return strides;
}

void Layout::parallel_tiles(const std::function<void(size_t, size_t)>& body,
                            Direction direction) const {
  struct alignas(64) Share {
    std::atomic<size_t> taken = 0;
  };
  if (tiles.size() == 1) {
    checkpoint();
    return body(0, 0);
  }
  std::vector<Share> shares(std::min(worker_count(), tiles.size()));
  parallel_for(shares.size(), [&](size_t, size_t worker) {
    for (size_t k = 0; k < shares.size(); ++k) {
      const size_t share = (worker + k) % shares.size();
      const size_t begin = share * tiles.size() / shares.size();
      const size_t end = (share + 1) * tiles.size() / shares.size();
      for (size_t tile; (tile = begin + shares[share].taken++) < end;) {
        checkpoint();
        body(direction == Direction::forwards ? tile : begin + end - 1 - tile, worker);
      }
    }
  });
}

std::vector<Box> cover(const Triple<size_t>& extent, const Triple<size_t>& size,
                       const Triple<size_t>& shift) {
  Triple<std::vector<Range>> pieces;
  for (size_t k = 0; k < 3; ++k) {
    for (size_t begin = 0, end = size[k] - shift[k]; begin < extent[k];
         begin = end, end += size[k]) {
      pieces[k].push_back({begin, std::min(end, extent[k])});
    }
  }
  std::vector<Box> boxes;
  for (const Range& z : pieces[0]) {
    for (const Range& y : pieces[1]) {
      for (const Range& x : pieces[2]) boxes.push_back({z, y, x});
    }
  }
  return boxes;
}

}  // namespace votefield::blobs
