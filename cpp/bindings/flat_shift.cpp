#include "votefield/flat_shift.hpp"

#include "field.hpp"

namespace votefield::bindings {

void bind_flat_shift(py::module_& module) {
  using namespace py::literals;
  module.def(
      "bin_seeds",
      [](const Array& points, double size, std::size_t least_count, bool as_floats) {
        Seeds seeds =
            run(py::none(), [&] { return bin_seeds(view(points), size, least_count, as_floats); });
        return py::make_tuple(to_array(std::move(seeds.starts)),
                              to_array(std::move(seeds.fallbacks)));
      },
      "points"_a, "size"_a, "least_count"_a, "as_floats"_a);

  module.def(
      "flat_mean_shift",
      [](const Array& points, double bandwidth, const std::optional<Array>& seeds,
         const std::optional<Array>& fallbacks, std::size_t max_iterations, bool label_all) {
        FlatShiftOptions options{bandwidth, {}, max_iterations, label_all};
        if (seeds) options.seeds = {copy_of(*seeds), fallbacks ? copy_of(*fallbacks) : Points()};
        FlatClusters found =
            run(py::none(), [&] { return flat_mean_shift(view(points), options); });
        return py::make_tuple(to_array(std::move(found.centres)), to_array(std::move(found.labels)),
                              found.iterations);
      },
      "points"_a, "bandwidth"_a, "seeds"_a, "fallbacks"_a, "max_iterations"_a, "label_all"_a);

  module.def(
      "nearest_centres",
      [](const Array& points, const Array& centres) {
        return to_array(
            run(py::none(), [&] { return nearest_centres(view(points), view(centres)); }));
      },
      "points"_a, "centres"_a);

  module.def(
      "mean_window_radius",
      [](const Array& points, std::size_t count) {
        return run(py::none(), [&] { return mean_window_radius(view(points), count); });
      },
      "points"_a, "count"_a);
}

}  // namespace votefield::bindings
