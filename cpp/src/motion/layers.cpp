#include "motion/layers.hpp"

#include <cmath>

#include <numeric>

#include "base/parallel.hpp"
#include "base/union_find.hpp"
#include "motion/affine_fit.hpp"
#include "regions/merging.hpp"

namespace votefield::flow {
namespace {

using std::size_t;
using std::uint32_t;
using std::uint8_t;

// Between patches, a link's level is the jump in the flow in these units.
constexpr float kJumpUnit = 0.002f;
// Jumps in pixels: one that parts patches, and the mean along a border within one surface.
constexpr float kClearJump = 0.1f, kSeamlessJump = 0.03f;
constexpr float kSeamlessShare = 0.05f;  // of a misfit, which counts even with no jump
// The rms difference of motion, in pixels, that keeps a hundredth of the frame apart.
constexpr double kTolerance = 0.25;
// Merging goes by fit up to a cost of 1, and then by smoothness up to this.
constexpr float kLastCost = 2;
constexpr double kCellsAcross = 40;
constexpr size_t kMostJoinedLayers = 256;

// `level_of(jump, position along the link's axis)` may pass the highest level.
template <class LevelOf>
Links links_of(const Verdict& verdict, const uint8_t* present, const LevelOf& level_of) {
  const Size size = verdict.confidence.size();
  Links links{static_cast<size_t>(size.area()), {}};
  const FlowPlanes flow = verdict.flow;
  for (const bool down : {false, true}) {
    const Index next = down ? size.columns : 1, gap = down ? size.stride() : 1;
    const FlowPlanes slope = down ? verdict.down : verdict.across;
    uint8_t* levels =
        links.axes
            .emplace_back(Links::Axis{static_cast<size_t>(next), Buffer<uint8_t>(links.pixels)})
            .levels.data();
    size.for_pixels([=](Index y, Index x, Index at) {
      const float dx = flow.x[at + gap] - flow.x[at] - slope.x[at],
                  dy = flow.y[at + gap] - flow.y[at] - slope.y[at];
      const float level = level_of(std::sqrt(dx * dx + dy * dy), down ? y : x);
      const Index pixel = y * size.columns + x;
      const bool linked =
          size.holds(y + down, x + !down) && present[pixel] && present[pixel + next];
      levels[pixel] =
          linked ? static_cast<uint8_t>(std::min(level, Links::kNone - 1.0f)) : Links::kNone;
    });
  }
  return links;
}

// Unbroken flow, cut along a grid so that no patch leaks through a gap in an edge.
Labelling patches_of(const Verdict& verdict, const uint8_t* present) {
  constexpr float kLevelsPerRoot = 100;
  const float join_level = std::floor(kLevelsPerRoot * std::sqrt(kClearJump));
  const Size size = verdict.confidence.size();
  const Index cell = std::max<Index>(8, std::lround(std::sqrt(size.area()) / kCellsAcross));
  std::vector<float> least(std::max(size.rows, size.columns));
  for (Index i = cell - 1; i < std::ssize(least); i += cell) least[i] = join_level;
  const Links links = links_of(verdict, present, [&](float jump, Index position) {
    return std::max(kLevelsPerRoot * std::sqrt(jump), least[position]);
  });
  return connected_regions(links, present, static_cast<uint8_t>(join_level), cell * cell / 8);
}

class LayerCost : public MergeCost {
 public:
  struct Region {
    AffineFit fit;
    double pixels = 0, error = 0;
  };

  LayerCost(const Verdict& verdict, const Labelling& patches, const RegionGraph& graph)
      : regions(patches.count), borders_(graph.borders) {
    const Size size = verdict.confidence.size();
    for (Index y = 0; y < size.rows; ++y) {
      checkpoint();
      for (Index x = 0, at = y * size.stride(); x < size.columns; ++x, ++at) {
        const std::int32_t patch = patches.labels[y * size.columns + x];
        if (patch < 0) continue;
        const double confidence = verdict.confidence[at];
        regions[patch].fit.add(static_cast<double>(x), static_cast<double>(y), verdict.flow.x[at],
                               verdict.flow.y[at], confidence * confidence * confidence + 1e-6);
        regions[patch].pixels += 1;
      }
    }
    for (Region& region : regions) region.error = region.fit.error();
    area_ = static_cast<double>(size.area());
  }

  float cost(uint32_t first, uint32_t second, uint32_t border) const override {
    const Region &a = regions[first], &b = regions[second];
    const float misfit = price((a.fit + b.fit).error() - a.error - b.error,
                               a.pixels * b.pixels / (a.pixels + b.pixels));
    const float jump = borders_[border].level * kJumpUnit;
    const float fitted =
        misfit * (jump * jump / (jump * jump + kClearJump * kClearJump) + kSeamlessShare);
    // Only once the fits have placed a border does its smoothness tell a curved surface from two.
    return fitted <= 1 ? fitted : 1 + jump / kSeamlessJump;
  }

  /// Of giving a region the motion of another that does not touch it.
  float cost_under(const AffineFit::Model& model, uint32_t region) const {
    const Region& own = regions[region];
    return price(own.fit.error_of(model) - own.error, own.pixels);
  }

  double size(uint32_t region) const override { return regions[region].pixels; }

  void merge_regions(uint32_t kept, uint32_t gone, uint32_t) override {
    Region& region = regions[kept];
    region.fit = region.fit + regions[gone].fit;
    region.pixels += regions[gone].pixels;
    region.error = region.fit.error();
  }

  void merge_borders(uint32_t kept, uint32_t gone) override {
    Border& border = borders_[kept];
    const Border& other = borders_[gone];
    border.length += other.length;
    border.level += (other.level - border.level) * static_cast<float>(other.length) /
                    static_cast<float>(border.length);
  }

  std::vector<Region> regions;

 private:
  // One is the limit. A smaller part must differ by more to stay apart.
  float price(double added_error, double pixels) const {
    return static_cast<float>(std::max(added_error, 0.0) / pixels *
                              std::pow(pixels / area_ / 0.01, 0.7) / (kTolerance * kTolerance));
  }

  std::vector<Border> borders_;
  double area_;
};

std::vector<uint32_t> largest_first(UnionFind& sets, const LayerCost& model) {
  std::vector<uint32_t> roots;
  for (uint32_t patch = 0; patch < model.regions.size(); ++patch) {
    if (sets.find(patch) == patch) roots.push_back(patch);
  }
  std::ranges::stable_sort(roots, std::greater(), [&](uint32_t root) { return model.size(root); });
  return roots;
}

void join_separated_parts(UnionFind& sets, LayerCost& model) {
  std::vector<std::pair<uint32_t, AffineFit::Model>> layers;
  for (const uint32_t part : largest_first(sets, model)) {
    checkpoint();
    const auto cost = [&](const auto& layer) { return model.cost_under(layer.second, part); };
    const auto best = std::ranges::min_element(layers, {}, cost);
    if (best != layers.end() && cost(*best) <= 1) {
      sets.attach(part, best->first);
      model.merge_regions(best->first, part, 0);
      best->second = model.regions[best->first].fit.model();
    } else if (layers.size() < kMostJoinedLayers) {
      layers.emplace_back(part, model.regions[part].fit.model());
    }
  }
}

}  // namespace

std::vector<std::int32_t> find_layers(const Verdict& verdict, const uint8_t* present) {
  Labelling patches = patches_of(verdict, present);
  const RegionGraph graph = region_graph(
      links_of(verdict, present, [](float jump, Index) { return jump / kJumpUnit + 0.5f; }),
      patches);
  LayerCost model(verdict, patches, graph);
  UnionFind sets(patches.count);
  for (const Merge& merge : merge_cheapest_first(graph, model, kLastCost))
    sets.attach(merge.gone, merge.kept);
  join_separated_parts(sets, model);

  std::vector<std::int32_t> layer_of(patches.count);
  std::int32_t count = 0;
  for (const uint32_t root : largest_first(sets, model)) layer_of[root] = count++;
  for (uint32_t patch = 0; patch < patches.count; ++patch)
    layer_of[patch] = layer_of[sets.find(patch)];
  for (std::int32_t& label : patches.labels) label = label < 0 ? -1 : layer_of[label];
  return std::move(patches.labels);
}

}  // namespace votefield::flow
