#include "regions/connected.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

#include "base/limits.hpp"
#include "base/parallel.hpp"
#include "base/range.hpp"
#include "base/union_find.hpp"

// Bands of pixels are worked in parallel. Whether two sets join depends only on whether they are
// small, so a band can decide every link but those of a small set that has touched its seam. These
// wait for a last pass, and the outcome is that of one pass over the whole image.

namespace votefield {
namespace {

using std::size_t;
using std::uint32_t;

constexpr size_t kPollEvery = 1 << 18;

// A link is its first pixel and its axis in one number.
using Link = uint32_t;
constexpr Link link_at(size_t pixel, size_t axis) { return static_cast<Link>(pixel << 2 | axis); }

// The links that `for_each(visit)` names, stably sorted by level. `visit` takes a link and a level.
template <class ForEach>
std::vector<Link> by_level(const ForEach& for_each) {
  std::array<size_t, 257> starts{};
  for_each([&](Link, uint32_t level) { ++starts[level + 1]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<Link> sorted(starts.back());
  for_each([&](Link link, uint32_t level) { sorted[starts[level]++] = link; });
  return sorted;
}

class Grower {
 public:
  Grower(const Links& links, std::uint8_t join_level, size_t min_size)
      : links_(links),
        join_level_(join_level),
        min_size_(static_cast<std::int32_t>(std::min(min_size, kMaxPixels))),
        sets_(links.pixels),
        sizes_(result_vector<std::int32_t>(links.pixels)) {
    for (size_t axis = 0; axis < links.axes.size(); ++axis) {
      strides_[axis] = static_cast<uint32_t>(links.axes[axis].stride);
      levels_[axis] = links.axes[axis].levels.data();
    }
  }

  uint32_t longest_stride() const { return std::ranges::max(strides_); }

  // Returns the links that must wait.
  std::vector<Link> grow_band(Range band) {
    join_alike(band);
    std::vector<Link> waiting;
    size_t visited = 0;
    for (const Link link : by_level([&](const auto& visit) { open_links(band, visit); })) {
      if (++visited % kPollEvery == 0) checkpoint();
      const uint32_t first = link >> 2, second = first + strides_[link & 3];
      if (first < band.begin || second >= band.end) [[unlikely]] {
        hold(sets_.find(first < band.begin ? second : first));
        if (first >= band.begin) waiting.push_back(link);
        continue;
      }
      const uint32_t a = sets_.find(first), b = sets_.find(second);
      const std::int32_t smaller = std::min(sizes_[a], sizes_[b]);
      if ((a == b) | (smaller >= min_size_)) continue;
      if (smaller > 0) {
        join(a, b);
      } else {
        hold(a);
        hold(b);
        waiting.push_back(link);
      }
    }
    return waiting;
  }

  void join_seams(const std::vector<std::vector<Link>>& waiting) {
    const auto each_waiting = [&](const auto& visit) {
      for (const std::vector<Link>& band : waiting) {
        checkpoint();
        for (const Link link : band) visit(link, level_of(link));
      }
    };
    size_t visited = 0;
    for (const Link link : by_level(each_waiting)) {
      if (++visited % kPollEvery == 0) checkpoint();
      const uint32_t a = sets_.find(link >> 2), b = sets_.find((link >> 2) + strides_[link & 3]);
      const bool small = std::min(std::abs(sizes_[a]), std::abs(sizes_[b])) < min_size_;
      if (a != b && (small || level_of(link) < join_level_)) join(a, b);
    }
  }

  Labelling finish(const std::uint8_t* present) && {
    std::vector<std::int32_t>& labels = sizes_;
    std::int32_t count = 0;
    for (uint32_t pixel = 0; pixel < labels.size(); ++pixel) {
      if (pixel % kPollEvery == 0) checkpoint();
      const uint32_t root = sets_.find(pixel);
      labels[pixel] = root != pixel ? labels[root] : present[pixel] ? count++ : -1;
    }
    return {std::move(labels), static_cast<size_t>(count)};
  }

 private:
  uint32_t level_of(Link link) const { return levels_[link & 3][link >> 2]; }

  uint32_t join(uint32_t a, uint32_t b) {
    const uint32_t root = std::min(a, b);
    sets_.attach(std::max(a, b), root);
    sizes_[root] = std::abs(sizes_[a]) + std::abs(sizes_[b]);
    return root;
  }

  void hold(uint32_t root) {
    if (sizes_[root] < min_size_) sizes_[root] = -std::abs(sizes_[root]);
  }

  void join_alike(Range band) {
    for (size_t pixel = band.begin; pixel < band.end; ++pixel) {
      if (pixel % kPollEvery == 0) checkpoint();
      auto root = static_cast<uint32_t>(pixel);
      sizes_[root] = 1;
      for (size_t axis = 0; axis < links_.axes.size(); ++axis) {
        if (pixel < band.begin + strides_[axis]) continue;
        const auto before = static_cast<uint32_t>(pixel - strides_[axis]);
        if (levels_[axis][before] >= join_level_) continue;
        if (const uint32_t other = sets_.find(before); other != root) root = join(root, other);
      }
    }
  }

  // The links with an end in the band that join_alike has not dealt with, in a fixed order.
  template <class Visit>
  void open_links(Range band, const Visit& visit) const {
    const size_t reach = longest_stride();
    for (size_t pixel = band.begin - std::min(band.begin, reach); pixel < band.end; ++pixel) {
      if (pixel % kPollEvery == 0) checkpoint();
      for (size_t axis = 0; axis < links_.axes.size(); ++axis) {
        const uint32_t level = levels_[axis][pixel];
        const size_t next = pixel + strides_[axis];
        const bool starts_inside = pixel >= band.begin;
        const bool ends_inside = next >= band.begin && next < band.end;
        const bool open = starts_inside != ends_inside || (starts_inside && level >= join_level_);
        if (open && level != Links::kNone) visit(link_at(pixel, axis), level);
      }
    }
  }

  const Links& links_;
  const std::uint8_t join_level_;
  const std::int32_t min_size_;
  std::array<uint32_t, 4> strides_{};
  std::array<const std::uint8_t*, 4> levels_{};
  UnionFind sets_;                   // a root is its set's first pixel
  std::vector<std::int32_t> sizes_;  // at the roots; negative for a small set that must wait
};

}  // namespace

Labelling connected_regions(const Links& links, const std::uint8_t* present,
                            std::uint8_t join_level, size_t min_size) {
  Grower grower(links, join_level, min_size);
  // Small enough for the cache, and thick enough that few links wait.
  const size_t largest_band = std::max<size_t>(1 << 17, size_t{64} * grower.longest_stride());
  const size_t band = std::clamp<size_t>(ceil_div(links.pixels, worker_count()), 1, largest_band);
  std::vector<std::vector<Link>> waiting(ceil_div(links.pixels, band));
  parallel_ranges(links.pixels, band, [&](size_t begin, size_t end) {
    waiting[begin / band] = grower.grow_band({begin, end});
  });
  grower.join_seams(waiting);
  return std::move(grower).finish(present);
}

}  // namespace votefield
