#include "votefield/segmentation.hpp"

#include "image.hpp"

namespace votefield::bindings {
namespace {

template <class T>
using Values = py::array_t<T, py::array::c_style>;

template <class T>
std::span<const T> span_of(const Values<T>& values) {
  return {values.data(), static_cast<std::size_t>(values.size())};
}

py::tuple to_tuple(Regions&& regions) {
  return py::make_tuple(to_array(std::move(regions.labels)), to_array(std::move(regions.sizes)),
                        to_array(std::move(regions.means)));
}

void bind_options(py::module_& module) {
  using namespace py::literals;
  py::class_<SmoothOptions>(module, "SmoothOptions")
      .def(
          py::init([](std::vector<double> spatial, std::vector<double> range,
                      std::vector<std::pair<double, double>> value_range, const std::string& kernel,
                      bool blurring, std::optional<std::int64_t> max_iterations) {
            return SmoothOptions{
                std::move(spatial),         std::move(range), std::move(value_range),
                image_kernel_named(kernel), blurring,         max_iterations};
          }),
          "spatial_bandwidth"_a, "range_bandwidth"_a, "value_range"_a, "kernel"_a, "blurring"_a,
          "max_iterations"_a)
      .def_readonly("spatial_bandwidth", &SmoothOptions::spatial_bandwidth)
      .def_readonly("range_bandwidth", &SmoothOptions::range_bandwidth)
      .def_readonly("value_range", &SmoothOptions::value_range);
}

}  // namespace

void bind_segmentation(py::module_& module) {
  using namespace py::literals;
  using ColorName = std::optional<std::string>;
  bind_options(module);

  module.def(
      "smooth",
      [](const py::array& values, const ColorName& color, const std::optional<Mask>& valid,
         const SmoothOptions& options, bool positions, const py::object& report) {
        const ImageView image = image_view(values, color, valid);
        Smoothed result = run(report, [&] { return smooth(image, options, positions); });
        return py::make_tuple(to_array(std::move(result.values)),
                              to_array(std::move(result.positions)));
      },
      "values"_a, "color"_a, "valid"_a, "options"_a, "positions"_a, "report"_a);

  module.def(
      "segment",
      [](const py::array& values, const ColorName& color, const std::optional<Mask>& valid,
         const SmoothOptions& filter, std::optional<std::int64_t> min_size,
         std::optional<double> merge, const py::object& report) {
        const ImageView image = image_view(values, color, valid);
        auto [regions, hierarchy, options] =
            run(report, [&] { return segment(image, {filter, min_size, merge}); });
        return py::make_tuple(to_tuple(std::move(regions)), to_tuple(std::move(hierarchy.leaves)),
                              to_array(std::move(hierarchy.merges)),
                              to_array(std::move(hierarchy.costs)), options.filter,
                              options.min_size, options.merge);
      },
      "values"_a, "color"_a, "valid"_a, "filter"_a, "min_size"_a, "merge"_a, "report"_a);

  module.def(
      "cut",
      [](const Values<std::int32_t>& labels, const Values<std::int64_t>& sizes, const Array& means,
         const Values<std::int32_t>& merges, std::int64_t n_regions) {
        const HierarchyView hierarchy{span_of(labels), span_of(sizes), view(means),
                                      span_of(merges)};
        return to_tuple(run(py::none(), [&] { return cut(hierarchy, n_regions); }));
      },
      "labels"_a, "sizes"_a, "means"_a, "merges"_a, "n_regions"_a);
}

}  // namespace votefield::bindings
