// What votefield.dask needs for images that come in tiles.

#include "image.hpp"
#include "matching/refine_kernels.hpp"
#include "matching/windows.hpp"
#include "segmentation/plan.hpp"
#include "segmentation/smooth.hpp"

namespace votefield::bindings {
namespace {

using namespace py::literals;
using std::size_t;
using Sizes = std::vector<size_t>;
using Intervals = std::vector<Interval>;

// An image is a volume of one slice.
PerAxis<size_t> three_axes(const Sizes& given, size_t missing) {
  PerAxis<size_t> all = {missing, missing, missing};
  std::copy_n(given.rbegin(), std::min(given.size(), all.size()), all.rbegin());
  return all;
}

py::tuple describe(const ImageParts& parts, bool with_objects) {
  const ImageView image = std::apply(image_view, parts);
  std::vector<std::uint8_t> present;
  Intervals extremes, objects;
  run(py::none(), [&] {
    const Pixels pixels(image);
    present.assign(pixels.present.begin(), pixels.present.end());
    for (size_t c = 0; c < pixels.channels; ++c) {
      extremes.push_back(pixels.extremes(c, c + 1));
      objects.push_back(with_objects ? pixels.extremes_of_objects(c, c + 1) : extremes.back());
    }
  });
  return py::make_tuple(to_array(std::move(present), image.shape), extremes, objects);
}

py::tuple plan(const ImageParts& samples, const SmoothOptions& options, const Intervals& extremes,
               const Intervals& objects, const Sizes& for_ranges, const Sizes& for_noise) {
  const ImageView image = std::apply(image_view, samples);
  const WholeImage whole{extremes, objects, for_ranges, for_noise};
  Pixels pixels(image);
  pixels.whole = &whole;
  const SmoothOptions chosen = plan_smoothing(pixels, options).options.filter;
  std::vector<double> reach;
  for (const double bandwidth : chosen.spatial_bandwidth) {
    reach.push_back(window_reach(chosen.kernel, bandwidth));
  }
  return py::make_tuple(chosen, chosen.max_iterations, reach);
}

py::object smooth_crop(const ImageParts& parts, const SmoothOptions& options,
                       const Intervals& extremes, const Sizes& origin, const Sizes& whole_shape,
                       const Sizes& begin, const Sizes& end, bool positions) {
  const ImageView image = std::apply(image_view, parts);
  const WholeImage whole{extremes, {}, {}, {}};
  Crop crop{three_axes(origin, 0), three_axes(whole_shape, 1), {}};
  for (size_t axis = 0; axis < 3; ++axis) {
    crop.wanted[axis] = {three_axes(begin, 0)[axis], three_axes(end, 1)[axis]};
  }
  Smoothed result = run(py::none(), [&] {
    Pixels pixels(image);
    pixels.whole = &whole;
    return smooth(pixels, options, positions, &crop);
  });
  if (crop.strayed) return py::none();
  return py::make_tuple(to_array(std::move(result.values)), to_array(std::move(result.positions)));
}

using Pair = std::array<std::int64_t, 2>;

py::tuple lay_windows(Pair frame, Pair window, Pair search, Pair step,
                      const std::optional<Array>& positions) {
  MatchOptions options = {window, search, step};
  if (positions) options.positions = view(*positions);
  const matching::Windows windows({frame[0], frame[1]}, options);
  return py::make_tuple(to_array(windows.centres(0)), to_array(windows.centres(1)));
}

}  // namespace

void bind_crops(py::module_& module) {
  module.def("describe_tile", describe, "image"_a, "with_objects"_a);
  module.def(
      "range_samples", [](const Sizes& shape) { return range_samples({three_axes(shape, 1)}); },
      "shape"_a);
  module.def(
      "noise_ranks", [](size_t present) { return sample_ranks(present, kNoisePlaces); },
      "present"_a);
  module.attr("SAMPLE_LENGTH") = kNoisePairs + 1;
  module.def("plan_smoothing", plan, "samples"_a, "options"_a, "extremes"_a, "objects"_a,
             "for_ranges"_a, "for_noise"_a);
  module.def("smooth_crop", smooth_crop, "image"_a, "options"_a, "extremes"_a, "origin"_a,
             "whole_shape"_a, "begin"_a, "end"_a, "positions"_a);

  module.def("lay_windows", lay_windows, "frame"_a, "window"_a, "search"_a, "step"_a,
             "positions"_a);
  // Beyond the range: the rim that tells peaks from slopes, and what refining reads.
  module.attr("MATCH_MARGIN") = 2 + kInterpolationTaps / 2 + kDerivativeReach;
}

}  // namespace votefield::bindings
