#include "segmentation/plan.hpp"

#include <cmath>

#include "base/require.hpp"
#include "segmentation/cells.hpp"
#include "voting/kernel.hpp"

namespace votefield {
namespace {

using std::size_t;

// The flat window's default radius in cells, and the cells that a default analysis aims for.
struct Scale {
  double radius, cells;
};
constexpr Scale kImageScale = {4, 160e3}, kVolumeScale = {3, 2e6};
constexpr double kRangeShare = 0.09;  // the default range bandwidth, of black to white
constexpr double kLeafShare = 0.75;   // the default min_size, of the product of the radii
constexpr double kLabWhite = 100;

// Regions that will be merged need only a rough start, and gain from more weight on hue.
struct Style {
  std::int64_t max_steps;
  double chroma_weight, join_distance, noise_reach;
};
constexpr Style kPlain = {100, 1, 0.25, 3}, kMerging = {3, 2, 0.11, 1};

Scale scale_of(const Pixels& pixels) {
  return pixels.lattice.is_volume() ? kVolumeScale : kImageScale;
}

// A Gaussian of half the flat window's radius has about its variance.
double radius_in_bandwidths(Kernel kernel) { return kernel == Kernel::gaussian ? 2 : 1; }

template <class T>
void broadcast(std::vector<T>& values, size_t count, const char* name, const char* each) {
  require(values.size() <= 1 || values.size() == count, name, " has ", values.size(),
          " entries, but must have one", count > 1 ? each : "", ".");
  if (values.size() == 1) values.assign(count, T(values[0]));
}

void check_bandwidth(std::vector<double>& values, size_t count, const char* name,
                     const char* each) {
  for (const double value : values) {
    require(value >= 1e-300 && std::isfinite(value), name, " must be positive and finite, got ",
            value, ".");
  }
  broadcast(values, count, name, each);
}

size_t value_groups(const Pixels& pixels) { return pixels.is_color() ? 1 : pixels.channels; }

SmoothOptions checked(const Pixels& pixels, SmoothOptions options) {
  image_kernel_named(kernel_name(options.kernel));
  check_bandwidth(options.spatial_bandwidth, pixels.rank, "spatial_bandwidth", ", or one an axis");
  check_bandwidth(options.range_bandwidth, value_groups(pixels), "range_bandwidth",
                  ", or one a band");
  for (const auto& [low, high] : options.value_range) {
    require(high - low >= 1e-290 && std::max(-low, high) <= 1e300,
            "value_range must be finite with low below high, got (", low, ", ", high, ").");
  }
  broadcast(options.value_range, value_groups(pixels), "value_range", ", or one a band");
  if (options.max_iterations) {
    require(*options.max_iterations >= 1, "max_iterations must be at least 1, got ",
            *options.max_iterations, ".");
    require(!options.blurring,
            "max_iterations does not apply to blurring, which stops by its own rule.");
  }
  return options;
}

// The range that colour values were most likely stored in: 0 to 1, or 8 bits or more. Floats
// that would leave it nearly black are on a scale of their own.
Interval nominal_range(const Interval& seen, bool floating) {
  constexpr double kOvershoot = 0.1;  // as left by resampling
  const auto [low, high] = seen;
  if (low < -kOvershoot * high) return seen;
  double white = floating && high <= 1 + kOvershoot ? 1 : 255;
  while (high > (1 + kOvershoot) * white) white = 2 * white + 1;
  return {0, floating && high < white / 8 ? high : white};
}

std::vector<Interval> default_ranges(const Pixels& pixels, bool true_lab,
                                     const std::vector<double>& bandwidths) {
  const bool nominal = true_lab && pixels.is_color();
  std::vector<Interval> ranges = pixels.usual_ranges(value_groups(pixels), nominal);
  for (size_t group = 0; group < ranges.size(); ++group) {
    if (nominal) ranges[group] = nominal_range(ranges[group], pixels.is_floating());
    // A constant band needs some width, and none that would make its bandwidth seem too fine.
    const double width =
        bandwidths.empty() || pixels.is_color() ? 1 : std::clamp(bandwidths[group], 1e-280, 1.0);
    auto& [low, high] = ranges[group];
    if (high - low < 1e-290) high = low + std::max(width, std::abs(low) * 1e-15);
  }
  return ranges;
}

// The typical distance between neighbouring cells in the calmest tenth of the image. Noise is
// there too, while texture seldom is.
double noise_level(const Planes& cells, const WholeImage* whole) {
  std::vector<double> levels;
  for (const size_t first : whole ? whole->noise_samples : sample_pixels(cells, kNoisePlaces)) {
    double sum = 0;
    for (size_t c = 0; c < cells.channels; ++c) {
      const float* values = cells[c] + first;
      for (size_t i = 0; i < kNoisePairs; ++i)
        sum += std::pow(double{values[i + 1] - values[i]}, 2);
    }
    if (!std::isnan(sum)) levels.push_back(sum / kNoisePairs);
  }
  if (levels.size() < kNoisePlaces / 4) return 0;
  const auto calm = levels.begin() + std::ssize(levels) / 10;
  std::ranges::nth_element(levels, calm);
  return std::sqrt(*calm);
}

// Fills in the remaining options of the filter, given its spatial bandwidth and steps.
void read_image(const Pixels& pixels, const Style& style, bool true_lab, Plan& plan) {
  SmoothOptions& options = plan.options.filter;
  if (options.value_range.empty()) {
    options.value_range = default_ranges(pixels, true_lab, options.range_bandwidth);
  }
  if (!options.blurring && !options.max_iterations) options.max_iterations = style.max_steps;
  const auto read = [&] {
    plan.cells = {};
    plan.space.emplace(pixels, options.value_range, options.range_bandwidth, style.chroma_weight);
    plan.cells = read_cells(pixels, *plan.space, plan.steps);
  };
  if (options.range_bandwidth.empty()) {
    const double radius = radius_in_bandwidths(options.kernel);
    for (const auto& [low, high] : options.value_range) {
      const double white =
          pixels.is_color() ? kLabWhite : (high - low) * std::sqrt(pixels.channels);
      options.range_bandwidth.push_back(kRangeShare * white / radius);
    }
    read();
    // A window that does not reach across the noise would leave every pixel where it is.
    const double lack = style.noise_reach * noise_level(plan.cells, pixels.whole) / radius;
    if (lack > 1) {
      for (double& bandwidth : options.range_bandwidth)
        bandwidth *= std::min(lack, 1 / kRangeShare);
      read();
    }
  } else {
    read();
  }
  plan.shift = {{1, 1, 1},
                options.kernel,
                options.blurring,
                static_cast<size_t>(options.max_iterations.value_or(0))};
  for (size_t k = 0, axis = 3 - pixels.rank; k < pixels.rank; ++k, ++axis) {
    plan.shift.bandwidths[axis] =
        options.spatial_bandwidth[k] / static_cast<double>(plan.steps[axis]);
  }
}

void default_spatial_bandwidth(const Pixels& pixels, double step, SmoothOptions& options) {
  if (!options.spatial_bandwidth.empty()) return;
  options.spatial_bandwidth.assign(
      pixels.rank, step * scale_of(pixels).radius / radius_in_bandwidths(options.kernel));
}

// The side of a cell that leaves about the aimed-for number of them, and resolves `min_size`.
double default_step(const Pixels& pixels, std::optional<std::int64_t> min_size) {
  const Scale scale = scale_of(pixels);
  const double root = pixels.lattice.is_volume() ? 1.0 / 3 : 0.5;
  double step = std::round(std::pow(static_cast<double>(pixels.present_count) / scale.cells, root));
  if (min_size) {
    step = std::min(step, std::round(std::pow(static_cast<double>(*min_size) / kLeafShare, root) /
                                     scale.radius));
  }
  return std::max(1.0, step);
}

}  // namespace

Kernel image_kernel_named(std::string_view name) {
  require(name == "epanechnikov" || name == "gaussian",
          "kernel must be \"epanechnikov\" (the flat window) or \"gaussian\" for images, got \"",
          name, "\".");
  return kernel_named(name);
}

Plan plan_smoothing(const Pixels& pixels, const SmoothOptions& given) {
  Plan plan{};
  plan.options.filter = checked(pixels, given);
  plan.steps = {1, 1, 1};
  default_spatial_bandwidth(pixels, 1, plan.options.filter);
  read_image(pixels, kPlain, !given.range_bandwidth.empty(), plan);
  return plan;
}

SegmentPlan plan_segmentation(const Pixels& pixels, const SegmentOptions& given) {
  SegmentPlan plan{};
  SmoothOptions& filter = plan.options.filter = checked(pixels, given.filter);
  const double merge = given.merge.value_or(filter.range_bandwidth.empty() ? 1 : 0);
  require(merge >= 0, "merge must be zero or positive, got ", merge, ".");
  require(given.min_size.value_or(1) >= 1, "min_size must be at least 1, got ",
          given.min_size.value_or(1), ".");
  const bool merging = merge > 0;
  const Style& style = merging ? kMerging : kPlain;
  default_spatial_bandwidth(pixels, merging ? default_step(pixels, given.min_size) : 1, filter);

  const Scale scale = scale_of(pixels);
  const auto present = static_cast<double>(pixels.present_count);
  // Rounding the step leaves up to 1.5 times the aimed-for cells along each axis.
  double leaf_size = kLeafShare, scene_size = scale.cells;
  plan.steps = {1, 1, 1};
  for (size_t k = 0, axis = 3 - pixels.rank; k < pixels.rank; ++k, ++axis) {
    const auto size = static_cast<double>(pixels.lattice.shape[axis]);
    if (size == 1) continue;
    const double radius = filter.spatial_bandwidth[k] * radius_in_bandwidths(filter.kernel);
    const double step = std::clamp(radius / scale.radius, 0.25, size);
    if (merging) plan.steps[axis] = static_cast<size_t>(std::max(1.0, std::round(step)));
    leaf_size *= scale.radius * (merging ? step : std::min(step, 1.0));
    scene_size *= 1.5 * step;
  }
  const auto usual_size =
      static_cast<std::int64_t>(std::max(1.0, std::min(leaf_size, present / 32)));
  plan.options.min_size = given.min_size.value_or(usual_size);
  plan.options.merge = merge;
  plan.leaf_size = static_cast<size_t>(std::min(usual_size, *plan.options.min_size));
  plan.scene_size = std::min(scene_size, present);
  plan.join_distance = style.join_distance;
  read_image(pixels, style, !merging, plan);
  return plan;
}

}  // namespace votefield
