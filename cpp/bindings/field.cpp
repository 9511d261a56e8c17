#include "field.hpp"

#include <string>

#include "votefield/reflection.hpp"
#include "voting/engine_choice.hpp"

namespace votefield::bindings {
namespace {

Bandwidth to_bandwidth(const py::object& given) {
  if (py::isinstance<py::str>(given)) return rule_named(given.cast<std::string>());
  if (py::isinstance<CholeskyFactor>(given)) return given.cast<CholeskyFactor>();
  const auto array = given.cast<Array>();
  std::vector<double> values(array.data(), array.data() + array.size());
  if (array.ndim() == 0) return values[0];
  if (array.ndim() == 1) return values;
  return Points{std::move(values), view(array).dim};
}

FieldOptions to_options(const py::object& bandwidth, const std::string& kernel,
                        const std::optional<Array>& weights, double rtol, bool reuse) {
  return {to_bandwidth(bandwidth), kernel_named(kernel), to_weights(weights), rtol, reuse};
}

BoundField make_field(const Array& points, const py::object& bandwidth, const std::string& kernel,
                      const std::optional<Array>& weights, double rtol, bool reuse) {
  const FieldOptions options = to_options(bandwidth, kernel, weights, rtol, reuse);
  return {points, run(py::none(), [&] { return Field(view(points), options); })};
}

struct BoundReflectedField {
  Array points;
  ReflectedField field;
};

BoundReflectedField make_reflected(const Array& points, const py::object& bandwidth,
                                   const std::string& kernel, const std::optional<Array>& weights,
                                   double rtol, bool reuse, const Bounds& walls) {
  const FieldOptions options = to_options(bandwidth, kernel, weights, rtol, reuse);
  return {points, run(py::none(), [&] { return ReflectedField(view(points), walls, options); })};
}

template <class Bound, class Result, Result (*Function)(const decltype(Bound::field)&, PointsView)>
py::array at_queries(const Bound& self, const Array& queries, const py::object& report) {
  return to_array(run(report, [&] { return Function(self.field, view(queries)); }));
}

template <class Bound>
py::tuple grid(const Bound& self, const std::vector<std::int64_t>& shape,
               const std::optional<Bounds>& bounds, const py::object& report) {
  Grid result = run(report, [&] { return density_grid(self.field, shape, bounds); });
  std::vector<std::size_t> sizes;
  py::list axes;
  for (std::vector<double>& axis : result.axes) {
    sizes.push_back(axis.size());
    axes.append(to_array(std::move(axis)));
  }
  return py::make_tuple(to_array(std::move(result.values), sizes), py::tuple(axes));
}

// Binds what both kinds of field can do.
template <class Bound>
py::class_<Bound> bind_sums(py::module_& module, const char* name) {
  using namespace py::literals;
  using Values = std::vector<double>;
  return py::class_<Bound>(module, name)
      .def("bandwidth", [](const Bound& self) { return to_array(self.field.bandwidth()); })
      .def("density", at_queries<Bound, Values, density>, "queries"_a, "report"_a)
      .def("log_density", at_queries<Bound, Values, log_density>, "queries"_a, "report"_a)
      .def("gradient", at_queries<Bound, Points, density_gradient>, "queries"_a, "report"_a)
      .def("grid", grid<Bound>, "shape"_a, "bounds"_a, "report"_a)
      .def(
          "vote",
          [](const Bound& self, const Array& values, const Array& queries,
             const py::object& report) {
            return to_array(
                run(report, [&] { return vote(self.field, view(values), view(queries)); }));
          },
          "values"_a, "queries"_a, "report"_a)
      .def(
          "sample",
          [](const Bound& self, std::size_t count, std::uint64_t seed) {
            return to_array(run(py::none(), [&] { return sample(self.field, count, seed); }));
          },
          "count"_a, "seed"_a);
}

}  // namespace

void bind_field(py::module_& module) {
  using namespace py::literals;
  py::class_<CholeskyFactor>(module, "CholeskyFactor")
      .def(py::init([](const Array& lower) { return CholeskyFactor{copy_of(lower)}; }), "lower"_a);
  bind_sums<BoundField>(module, "Field")
      .def(py::init(&make_field), "points"_a, "bandwidth"_a, "kernel"_a, "weights"_a, "rtol"_a,
           "reuse"_a)
      .def("shift", at_queries<BoundField, Points, mean_shift_vectors>, "queries"_a, "report"_a);
  bind_sums<BoundReflectedField>(module, "ReflectedField")
      .def(py::init(&make_reflected), "points"_a, "bandwidth"_a, "kernel"_a, "weights"_a, "rtol"_a,
           "reuse"_a, "walls"_a);

  module.def(
      "select_bandwidth",
      [](const Array& points, const std::string& method, const std::string& kernel,
         const std::optional<Array>& weights, const py::object& report) {
        return to_array(run(report, [&] {
          return select_bandwidth(view(points), rule_named(method), kernel_named(kernel),
                                  to_weights(weights));
        }));
      },
      "points"_a, "method"_a, "kernel"_a, "weights"_a, "report"_a = py::none());

  module.def(
      "force_engine",
      [](const std::optional<std::string>& engine) {
        engine_choice = !engine             ? EngineChoice::cheapest
                        : *engine == "grid" ? EngineChoice::grid
                                            : EngineChoice::tiles;
      },
      "engine"_a);
  module.def("grid_answers", [] { return grid_answers.load(); });
}

}  // namespace votefield::bindings
