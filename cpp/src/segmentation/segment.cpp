#include "base/progress.hpp"
#include "regions/graph.hpp"
#include "segmentation/cells.hpp"
#include "segmentation/hierarchy.hpp"
#include "segmentation/leaves.hpp"
#include "segmentation/plan.hpp"
#include "segmentation/region_cost.hpp"
#include "votefield/segmentation.hpp"

namespace votefield {
namespace {

// Each large array is released as soon as it has served, to keep the peak of memory low.
std::pair<Leaves, RegionGraph> find_leaves(const Pixels& pixels, SegmentPlan& plan) {
  const auto cell_size = static_cast<double>(plan.cell_size());
  const double filter_work = *plan.options.merge > 0 ? 4 : 20;
  Progress progress(1 + filter_work + 4 * cell_size);
  progress.next(1);
  Buffer<Appearance> bins;
  if (pixels.present_count > 0) bins = classify_cells(plan.cells, *plan.space);

  progress.next(filter_work);
  Planes modes = joint_modes(plan.cells, plan.shift);
  plan.cells = {};

  progress.next(cell_size);
  Buffer<std::uint32_t> chosen;
  if (cell_size > 1) chosen = choose_cells(pixels, *plan.space, plan.steps, modes);
  const Links links = link_pixels(pixels.lattice, modes, chosen.data());
  modes = {};

  progress.next(2 * cell_size);
  Labelling labelling = connected_regions(links, pixels.present.data(),
                                          link_level(plan.join_distance), plan.leaf_size);

  progress.next(cell_size);
  RegionGraph graph = region_graph(links, labelling);
  return {describe_leaves(pixels, plan.options.filter.value_range, std::move(labelling),
                          bins.data(), chosen.data()),
          std::move(graph)};
}

}  // namespace

Segmentation segment(const ImageView& image, const SegmentOptions& options) {
  Progress progress(100);
  progress.next(10);
  const Pixels pixels(image);
  SegmentPlan plan = plan_segmentation(pixels, options);

  progress.next(70);
  auto [leaves, graph] = find_leaves(pixels, plan);

  progress.next(8);
  RegionCost cost(
      graph, leaves.regions.sizes, std::move(leaves.shares), std::move(leaves.tones),
      {pixels.lattice.is_volume(), plan.scene_size, static_cast<double>(plan.cell_size()),
       static_cast<double>(*plan.options.min_size)});
  progress.next(10);
  Hierarchy hierarchy =
      make_hierarchy(std::move(leaves.regions), merge_cheapest_first(graph, cost));

  progress.next(2);
  const double merge = *plan.options.merge;
  const auto made =
      merge > 0 ? std::ranges::upper_bound(hierarchy.costs, merge) - hierarchy.costs.begin() : 0;
  Regions regions = cut(hierarchy, std::ssize(hierarchy.leaves.sizes) - made);
  return {std::move(regions), std::move(hierarchy), std::move(plan.options)};
}

}  // namespace votefield
