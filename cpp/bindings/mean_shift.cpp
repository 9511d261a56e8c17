#include "votefield/mean_shift.hpp"

#include "field.hpp"

namespace votefield::bindings {

void bind_mean_shift(py::module_& module) {
  using namespace py::literals;
  module.def(
      "mean_shift",
      [](const BoundField& self, bool blurring, const py::object& report) {
        Clusters clusters = run(report, [&] {
          return blurring ? blurring_mean_shift(self.field) : mean_shift(self.field);
        });
        return py::make_tuple(
            to_array(std::move(clusters.labels)), to_array(std::move(clusters.modes)),
            to_array(std::move(clusters.densities)), to_array(std::move(clusters.sizes)),
            to_array(std::move(clusters.plateaus.places)),
            to_array(std::move(clusters.plateaus.labels)));
      },
      "field"_a, "blurring"_a, "report"_a);

  module.def(
      "predict",
      [](const BoundField& self, const Array& modes, const Array& places,
         const py::array_t<std::int64_t, py::array::c_style>& labels, const Array& queries,
         const py::object& report) {
        const Plateaus plateaus{{{places.data(), places.data() + places.size()}, view(places).dim},
                                {labels.data(), labels.data() + labels.size()}};
        return to_array(
            run(report, [&] { return predict(self.field, view(modes), plateaus, view(queries)); }));
      },
      "field"_a, "modes"_a, "places"_a, "labels"_a, "queries"_a, "report"_a);

  module.def(
      "paths",
      [](const BoundField& self, const Array& starts, const py::object& report) {
        py::list arrays;
        for (Points& path : run(report, [&] { return paths(self.field, view(starts)); })) {
          if (PyErr_CheckSignals() != 0) throw py::error_already_set();
          arrays.append(to_array(std::move(path)));
        }
        return arrays;
      },
      "field"_a, "starts"_a, "report"_a);
}

}  // namespace votefield::bindings
