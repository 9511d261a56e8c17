#include "votefield/mean_shift.hpp"

#include <string>

#include "field.hpp"
#include "modes/automatic.hpp"

namespace votefield::bindings {
namespace {

using Labels = py::array_t<std::int64_t, py::array::c_style>;

template <class T>
std::span<const T> span_of(const py::array_t<T, py::array::c_style>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class T>
std::vector<T> vector_of(const py::array_t<T, py::array::c_style>& array) {
  return {array.data(), array.data() + array.size()};
}

py::tuple to_tuple(Clusters&& clusters) {
  return py::make_tuple(
      to_array(std::move(clusters.labels)), to_array(std::move(clusters.modes)),
      to_array(std::move(clusters.densities)), to_array(std::move(clusters.sizes)),
      to_array(std::move(clusters.plateaus.places)), to_array(std::move(clusters.plateaus.labels)));
}

py::tuple to_tuple(ModeTree&& tree) {
  return py::make_tuple(to_array(std::move(tree.parents)), to_array(std::move(tree.prominences)),
                        to_array(std::move(tree.saddles)), to_array(std::move(tree.depths)));
}

py::tuple to_tuple(Level&& level) {
  return py::make_tuple(to_array(std::move(level.labels)), to_array(std::move(level.leaves)),
                        to_array(std::move(level.sizes)), to_array(std::move(level.label_of_leaf)),
                        level.prominence);
}

template <auto Function, class Bar>
py::tuple level_of(const Labels& parents, const Array& prominences, const Labels& labels, Bar bar) {
  const ModeTree tree{vector_of(parents), vector_of(prominences), {}, {}};
  return to_tuple(run(py::none(), [&] { return Function(tree, span_of(labels), bar); }));
}

py::tuple automatic(const Array& points, const std::string& kernel,
                    const std::optional<Array>& weights, bool blurring, const py::object& report) {
  const AutoOptions options{kernel_named(kernel), weights ? span_of(*weights) : Weights(),
                            blurring};
  AutoClusters found = run(report, [&] { return auto_mean_shift(view(points), options); });
  return py::make_tuple(to_array(found.field.bandwidth()), to_tuple(std::move(found.leaves)),
                        to_tuple(std::move(found.tree)), to_tuple(std::move(found.level)));
}

// The steps that votefield.dask takes one by one.
void bind_steps(py::module_& module) {
  using namespace py::literals;
  module.def(
      "mean_shift_from",
      [](const BoundField& self, const Array& starts) {
        return to_tuple(run(py::none(), [&] { return mean_shift(self.field, view(starts)); }));
      },
      "field"_a, "starts"_a);

  module.attr("LARGEST_SURVEY") = kLargestSurvey;
  module.def(
      "priorities",
      [](std::size_t first, std::size_t count, const std::optional<Array>& weights) {
        std::vector<double> all = weights ? vector_of(*weights) : std::vector(count, 1.0);
        for (std::size_t i = 0; i < all.size(); ++i) all[i] = priority(first + i, all[i]);
        return to_array(std::move(all));
      },
      "first"_a, "count"_a, "weights"_a);
  py::class_<AutoChoice>(module, "Choice")
      .def(py::init([](const Array& sample, const std::optional<Array>& weights, const Labels& rows,
                       double effective) {
             const Census census{span_of(rows), effective};
             return run(py::none(), [&] {
               return choose_from_sample(view(sample), to_weights(weights), census);
             });
           }),
           "sample"_a, "weights"_a, "rows"_a, "effective"_a)
      .def("bandwidth", [](const AutoChoice& self) { return to_array(Points(self.bandwidth)); })
      .def(
          "prominence",
          [](const AutoChoice& self, const Labels& parents, const Array& prominences,
             const Array& depths) {
            return self.prominence(
                {vector_of(parents), vector_of(prominences), {}, vector_of(depths)});
          },
          "parents"_a, "prominences"_a, "depths"_a);
}

}  // namespace

void bind_mean_shift(py::module_& module) {
  using namespace py::literals;
  bind_steps(module);
  module.def(
      "mean_shift",
      [](const BoundField& self, bool blurring, const py::object& report) {
        return to_tuple(run(report, [&] {
          return blurring ? blurring_mean_shift(self.field) : mean_shift(self.field);
        }));
      },
      "field"_a, "blurring"_a, "report"_a);

  module.def("auto_mean_shift", automatic, "points"_a, "kernel"_a, "weights"_a, "blurring"_a,
             "report"_a);

  module.def(
      "mode_tree",
      [](const BoundField& self, const Labels& labels, const Array& modes, const py::object& report,
         const std::optional<Array>& crowds) {
        const Clusters leaves{vector_of(labels), copy_of(modes), {}, {}, {}};
        const auto each = crowds ? span_of(*crowds) : std::span<const double>();
        return to_tuple(run(report, [&] { return mode_tree(self.field, leaves, each); }));
      },
      "field"_a, "labels"_a, "modes"_a, "report"_a, "crowds"_a = py::none());

  module.def("merge_modes", level_of<merge_modes, double>, "parents"_a, "prominences"_a, "labels"_a,
             "prominence"_a);
  module.def("cut_modes", level_of<cut, std::int64_t>, "parents"_a, "prominences"_a, "labels"_a,
             "n_clusters"_a);

  module.def(
      "predict",
      [](const BoundField& self, const Array& modes, const Array& places, const Labels& labels,
         const Array& queries, const py::object& report) {
        const Plateaus plateaus{copy_of(places), vector_of(labels)};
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
