#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "votefield/image.hpp"
#include "votefield/kernel.hpp"
#include "votefield/points.hpp"

// Mean shift on images (Wang, Lu and Liu, section 4.1). An option left empty is chosen from the
// image. Bad input throws std::invalid_argument.

namespace votefield {

struct SmoothOptions {
  /// In pixels: one number, or one an axis.
  std::vector<double> spatial_bandwidth = {};
  /// In Lab units for colour. Otherwise in the image's units: one number, or one a band.
  std::vector<double> range_bandwidth = {};
  /// The values of black and white: one pair, or one a band.
  std::vector<std::pair<double, double>> value_range = {};
  /// epanechnikov (the flat window) or gaussian.
  Kernel kernel = Kernel::epanechnikov;
  /// Move all pixels and let them vote again from there, as blurring_mean_shift does.
  bool blurring = false;
  /// The most steps that a pixel takes. Blurring has its own rule, and refuses this one.
  std::optional<std::int64_t> max_iterations = {};
};

/// One row a pixel, NaN for those left out.
struct Smoothed {
  Points values;
  Points positions;  ///< in index order; empty unless asked for
};

/// Moves each pixel to its mode in the joint space of position and value.
Smoothed smooth(const ImageView& image, const SmoothOptions& options = {},
                bool with_positions = false);

struct SegmentOptions {
  SmoothOptions filter = {};
  /// Pixels in the smallest region. Only one that has no neighbour can have fewer.
  std::optional<std::int64_t> min_size = {};
  /// Regions merge while that costs at most this. Zero gives plain mean-shift regions, and is the
  /// default if there is a range bandwidth; otherwise the default is one.
  std::optional<double> merge = {};
};

/// Connected regions, numbered in the order of their first pixels.
struct Regions {
  std::vector<std::int32_t> labels;  ///< row-major; -1 for pixels left out
  std::vector<std::int64_t> sizes;
  Points means;  ///< one row a region, in the image's channels and units
};

/// The finest regions, and the order in which they merge.
struct Hierarchy {
  Regions leaves;
  /// Two leaves a merge, one from each side.
  std::vector<std::int32_t> merges;
  /// One a merge, never falling.
  std::vector<double> costs;
};

struct Segmentation {
  Regions regions;
  Hierarchy hierarchy;
  /// Every option filled in. Passing them back gives the same result.
  SegmentOptions options;
};

/// Joins neighbouring pixels whose modes agree, and then merges regions, cheapest pair first.
Segmentation segment(const ImageView& image, const SegmentOptions& options = {});

/// What `cut` reads of a Hierarchy, borrowed.
struct HierarchyView {
  std::span<const std::int32_t> labels;
  std::span<const std::int64_t> sizes;
  PointsView means;
  std::span<const std::int32_t> merges;
};

/// The level of the hierarchy that has exactly `n_regions` regions.
Regions cut(const HierarchyView& hierarchy, std::int64_t n_regions);

inline Regions cut(const Hierarchy& hierarchy, std::int64_t n_regions) {
  const Regions& leaves = hierarchy.leaves;
  return cut(HierarchyView{leaves.labels, leaves.sizes, leaves.means, hierarchy.merges}, n_regions);
}

/// As kernel_named, for the two kernels that images take.
Kernel image_kernel_named(std::string_view name);

}  // namespace votefield
