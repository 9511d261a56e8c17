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
// A step of this many standard deviations, and this share of the range, is plain to see.
constexpr double kPlainStep = 6, kLeastStep = 0.03;
// Size over outline, in cells: that of stripes five cells wide.
constexpr double kThin = 2.5;

}  // namespace

RegionCost::RegionCost(const RegionGraph& graph, std::span<const std::int64_t> sizes,
                       Buffer<Histogram> shares, Points tones, const SceneScale& scale)
    : scale_(scale), roots_(std::move(shares)), tones_(std::move(tones)) {
  const auto side_of = [&](double size) {
    return scale.volume ? std::cbrt(size) : std::sqrt(size);
  };
  scene_face_ = static_cast<float>(scale.scene_size / side_of(scale.scene_size));
  thin_ = kThin * side_of(scale.cell_size);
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
  if (std::min(a.size, b.size) < scale_.min_size) return -1 / (price + 1e-30f);
  // However small, a plain object stays at the default level, and is among the first to go above
  // it.
  return price < 1.02f && plainly_differ(first, second) ? 1.01f + price / 102 : price;
}

// Whether both regions are flat beside the step between them, in some channel. Two thin ones are
// texture.
bool RegionCost::plainly_differ(uint32_t first, uint32_t second) const {
  const auto is_thin = [&](const Shape& shape) { return shape.size < thin_ * shape.outline; };
  if (is_thin(shapes_[first]) && is_thin(shapes_[second])) return false;
  const size_t channels = tones_.dim / 2;
  const double *a = tones_[first], *b = tones_[second];
  for (size_t c = 0; c < channels; ++c) {
    const double step = a[c] - b[c], variance = std::max(a[channels + c], b[channels + c]);
    if (step * step > kPlainStep * kPlainStep * variance + kLeastStep * kLeastStep) return true;
  }
  return false;
}

void RegionCost::merge_regions(uint32_t kept, uint32_t gone, uint32_t border) {
  Shape& shape = shapes_[kept];
  const Shape& other = shapes_[gone];
  shape.size += other.size;
  shape.outline += other.outline - 2 * borders_[border].length;
  shape.outer_length += other.outer_length;
  const size_t channels = tones_.dim / 2;
  const double share = other.size / shape.size;
  double* tone = tones_[kept];
  const double* added = tones_[gone];
  for (size_t c = 0; c < channels; ++c) {
    const double step = added[c] - tone[c];
    tone[c] += share * step;
    tone[channels + c] +=
        share * (added[channels + c] - tone[channels + c] + (1 - share) * step * step);
  }
  kernels_.mix(roots_[kept], roots_[gone], static_cast<float>(share));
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
