#include "regions/graph.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/parallel.hpp"

namespace votefield {
namespace {

using std::size_t;
using std::uint32_t;
using std::uint64_t;

constexpr uint32_t kOutside = ~0u;  // the label -1

// Sums over the links between each pair of labels, kept in the order first seen.
class Tallies {
 public:
  struct Tally {
    uint64_t pair, length, levels;
  };

  void add(uint32_t a, uint32_t b, uint32_t level) {
    add({uint64_t{std::min(a, b)} << 32 | std::max(a, b), 1, level});
  }

  void add(const Tally& more) {
    uint32_t& slot = slot_of(more.pair);
    if (slot == kFree) return insert(slot, more);
    tallies_[slot].length += more.length;
    tallies_[slot].levels += more.levels;
  }

  std::vector<Tally> take() && { return std::move(tallies_); }

 private:
  static constexpr uint32_t kFree = ~0u;

  uint32_t& slot_of(uint64_t pair) {
    const size_t mask = slots_.size() - 1;
    size_t at = pair * 0x9E3779B97F4A7C15u >> std::countl_zero(mask);
    while (slots_[at] != kFree && tallies_[slots_[at]].pair != pair) at = (at + 1) & mask;
    return slots_[at];
  }

  void insert(uint32_t& slot, const Tally& tally) {
    slot = static_cast<uint32_t>(tallies_.size());
    tallies_.push_back(tally);
    if (3 * tallies_.size() < slots_.size()) return;
    slots_.assign(2 * slots_.size(), kFree);
    for (uint32_t i = 0; i < tallies_.size(); ++i) {
      if (i % (1 << 18) == 0) checkpoint();
      slot_of(tallies_[i].pair) = i;
    }
  }

  std::vector<Tally> tallies_;
  std::vector<uint32_t> slots_ = std::vector<uint32_t>(1 << 13, kFree);
};

void tally_axis(const Links::Axis& axis, const std::vector<std::int32_t>& labels, size_t begin,
                size_t end, Tallies& tallies) {
  const auto add_outer = [&](size_t pixel) {
    if (pixel < labels.size() && labels[pixel] >= 0) tallies.add(labels[pixel], kOutside, 0);
  };
  for (size_t pixel = begin; pixel < std::min(end, axis.stride); ++pixel) add_outer(pixel);

  // Listing the borders' pixels first spares a branch that cannot be predicted.
  std::vector<uint32_t> listed(end - begin + 1);
  size_t count = 0;
  for (size_t pixel = begin; pixel < end; ++pixel) {
    const size_t next = std::min(pixel + axis.stride, labels.size() - 1);
    listed[count] = static_cast<uint32_t>(pixel);
    const bool differs = labels[pixel] != labels[next],
               unlinked = axis.levels[pixel] == Links::kNone;
    count += differs | unlinked;
  }
  listed.resize(count);
  for (const size_t pixel : listed) {
    if (axis.levels[pixel] == Links::kNone) {
      add_outer(pixel);
      add_outer(pixel + axis.stride);
    } else {
      tallies.add(labels[pixel], labels[pixel + axis.stride], axis.levels[pixel]);
    }
  }
}

}  // namespace

RegionGraph region_graph(const Links& links, const Labelling& regions) {
  const size_t band = std::clamp<size_t>(ceil_div(links.pixels, 4), 1 << 14, 1 << 20);
  std::vector<std::vector<Tallies::Tally>> bands(ceil_div(links.pixels, band));
  parallel_ranges(links.pixels, band, [&](size_t begin, size_t end) {
    Tallies tallies;
    for (const Links::Axis& axis : links.axes)
      tally_axis(axis, regions.labels, begin, end, tallies);
    bands[begin / band] = std::move(tallies).take();
  });
  Tallies whole;
  for (auto& tallies : bands) {
    checkpoint();
    for (const auto& tally : std::exchange(tallies, {})) whole.add(tally);
  }

  RegionGraph graph{{}, std::vector<double>(regions.count)};
  for (const auto& [pair, length, levels] : std::move(whole).take()) {
    const auto first = static_cast<uint32_t>(pair >> 32), second = static_cast<uint32_t>(pair);
    if (second == kOutside) {
      graph.outer_lengths[first] = static_cast<double>(length);
    } else {
      graph.borders.push_back({first, second, static_cast<uint32_t>(length),
                               static_cast<float>(levels) / static_cast<float>(length)});
    }
  }
  return graph;
}

}  // namespace votefield
