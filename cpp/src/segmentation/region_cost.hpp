#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/memory.hpp"
#include "regions/merging.hpp"
#include "segmentation/histogram_kernels.hpp"
#include "votefield/points.hpp"

namespace votefield {

/// What region sizes are measured against, all in pixels.
struct SceneScale {
  bool volume;
  double scene_size, cell_size, min_size;
};

/// The cost of merging two regions of an image; docs/segmentation.md has the formula. It is
/// negative while either is under the least size, so that those merges come first.
class RegionCost final : public MergeCost {
 public:
  RegionCost(const RegionGraph& graph, std::span<const std::int64_t> sizes,
             Buffer<Histogram> shares, Points tones, const SceneScale& scale);

  float cost(std::uint32_t first, std::uint32_t second, std::uint32_t border) const override;
  double size(std::uint32_t region) const override { return shapes_[region].size; }
  void merge_regions(std::uint32_t kept, std::uint32_t gone, std::uint32_t border) override;
  void merge_borders(std::uint32_t kept, std::uint32_t gone) override;

 private:
  struct Shape {
    double size, outline, outer_length;
    float openness() const { return static_cast<float>(outer_length / outline); }
  };
  struct Evidence {
    double length;
    float contrast, context_gap;  // means over the length
  };

  bool plainly_differ(std::uint32_t first, std::uint32_t second) const;

  const HistogramKernels& kernels_ = histogram_kernels();
  SceneScale scale_;
  float scene_face_;
  double thin_;
  Buffer<Histogram> roots_;
  Points tones_;
  std::vector<Shape> shapes_;
  std::vector<Evidence> borders_;
};

}  // namespace votefield
