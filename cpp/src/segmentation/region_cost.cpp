#include "segmentation/region_cost.hpp"

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "segmentation/context.hpp"

namespace votefield {
namespace {

using std::size_t;
using std::uint32_t;

// Makes 1 the cost at which merging should stop.
constexpr float kGain = 49;

}  // namespace

RegionCost::RegionCost(const RegionGraph& graph, std::span<const std::int64_t> sizes,
                       Buffer<Histogram> shares, const SceneScale& scale)
    : scale_(scale), roots_(std::move(shares)) {
  const auto side_of = [&](double size) {
    return scale.volume ? std::cbrt(size) : std::sqrt(size);
  };
  scene_face_ = static_cast<float>(scale.scene_size / side_of(scale.scene_size));
  const std::vector<float> gaps = context_gaps(graph, sizes, roots_, side_of(scale.cell_size));
  parallel_ranges(sizes.size(), 1 << 12, [&](size_t begin, size_t end) {
    kernels_.take_roots(&roots_[begin], end - begin);
  });
  shapes_.reserve(sizes.size());
  for (size_t region = 0; region < sizes.size(); ++region) {
    const double outer = graph.outer_lengths[region];
    shapes_.push_back({static_cast<double>(sizes[region]), outer, outer});
  }
  borders_.reserve(gaps.size());
  for (const Border& border : graph.borders) {
    if (borders_.size() % (1 << 18) == 0) checkpoint();
    shapes_[border.first].outline += border.length;
    shapes_[border.second].outline += border.length;
    borders_.push_back(
        {static_cast<double>(border.length), border_contrast(border), gaps[borders_.size()]});
  }
}

float RegionCost::cost(uint32_t first, uint32_t second, uint32_t border) const {
  const Shape &a = shapes_[first], &b = shapes_[second];
  const Evidence& evidence = borders_[border];
  auto area = static_cast<float>(a.size * b.size / ((a.size + b.size) * scale_.scene_size));
  float length = static_cast<float>(evidence.length) / scene_face_;
  if (scale_.volume) {  // to what a cut through the two regions would show
    area = std::cbrt(area * area);
    length = std::sqrt(length);
  }
  const float difference = 0.01f + kernels_.distance(roots_[first], roots_[second]);
  const float gap = 0.02f + evidence.context_gap + 0.1f * difference;
  const float openness = 0.1f + std::min(a.openness(), b.openness());
  const float price = kGain * area * evidence.contrast * gap * gap * difference *
                      std::sqrt(std::sqrt(difference) / (length * openness));
  return std::min(a.size, b.size) < scale_.min_size ? -1 / (price + 1e-30f) : price;
}

void RegionCost::merge_regions(uint32_t kept, uint32_t gone, uint32_t border) {
  Shape& shape = shapes_[kept];
  const Shape& other = shapes_[gone];
  shape.size += other.size;
  shape.outline += other.outline - 2 * borders_[border].length;
  shape.outer_length += other.outer_length;
  kernels_.mix(roots_[kept], roots_[gone], static_cast<float>(other.size / shape.size));
}

void RegionCost::merge_borders(uint32_t kept, uint32_t gone) {
  Evidence& evidence = borders_[kept];
  const Evidence& other = borders_[gone];
  evidence.length += other.length;
  const auto share = static_cast<float>(other.length / evidence.length);
  evidence.contrast += share * (other.contrast - evidence.contrast);
  evidence.context_gap += share * (other.context_gap - evidence.context_gap);
}

}  // namespace votefield
