// What votefield.dask needs for points that come in chunks.

#include "chunks/condensed.hpp"
#include "chunks/shared_patch.hpp"
#include "field.hpp"
#include "voting/density_grid.hpp"

namespace votefield::bindings {
namespace {

using namespace py::literals;
using std::size_t;

py::tuple describe(const Array& rows, const std::optional<Array>& weights, bool with_moments) {
  Moments moments;
  Box box;
  double unit, total, lightest;
  run(py::none(), [&] {
    const WeightedPoints points(view(rows), to_weights(weights));
    const Cloud cloud(points.rows());
    if (!cloud.finite) require_finite(points.all, "points");
    box = cloud.box;
    moments =
        with_moments
            ? moments_of(points)
            : Moments{points.all.count, points.rows().count, effective_count(points), {}, {}, {}};
    unit = points.unit;
    total = points.total_weight;
    lightest = points.weights.empty() ? 1 : std::ranges::min(points.weights);
  });
  return py::make_tuple(moments.count, moments.effective_count, unit, total, lightest,
                        to_array(std::move(box.low)), to_array(std::move(box.high)),
                        to_array(std::move(moments.pivot)), to_array(std::move(moments.offset)),
                        to_array(std::move(moments.covariance)));
}

void bind_summary(py::module_& module) {
  module.def(
      "default_bounds", [](const BoundField& self) { return default_bounds(self.field.state()); },
      "field"_a);
  module.def("describe_chunk", describe, "points"_a, "weights"_a, "with_moments"_a);
  module.def(
      "rule_from_moments",
      [](size_t rows, size_t count, double effective, const Array& covariance,
         const std::string& rule, const std::string& kernel) {
        const Moments moments{rows, count, effective, {}, {}, copy_of(covariance)};
        return to_array(rule_bandwidth(moments, rule_named(rule), kernel_named(kernel)));
      },
      "rows"_a, "count"_a, "effective"_a, "covariance"_a, "rule"_a, "kernel"_a);
}

void bind_shared_patch(py::module_& module) {
  py::class_<SharedPatch>(module, "SharedPatch")
      .def(py::init([](const BoundField& outline, double count, double chunk, double lightest,
                       double most_cells) {
             return SharedPatch(outline.field, {count, chunk, lightest, most_cells});
           }),
           "outline"_a, "count"_a, "chunk"_a, "lightest"_a, "most_cells"_a, py::keep_alive<1, 2>())
      .def_property_readonly("exists", &SharedPatch::exists)
      .def_property_readonly("covers_voters", &SharedPatch::covers_voters)
      .def(
          "spread",
          [](const SharedPatch& self, const Array& points, const std::optional<Array>& weights,
             double share) {
            return to_array(run(
                py::none(), [&] { return self.spread(view(points), to_weights(weights), share); }));
          },
          "points"_a, "weights"_a, "share"_a)
      .def(
          "answer",
          [](const SharedPatch& self, const Array& grid, const Array& queries, bool log) {
            const std::span cells(grid.data(), grid.size());
            return to_array(
                run(py::none(), [&] { return self.answer(cells, view(queries), log); }));
          },
          "grid"_a, "queries"_a, "log"_a);
}

using Cells = std::pair<int, Array>;

std::optional<Cells> to_cells(std::optional<Condensed>&& condensed) {
  if (!condensed) return {};
  return Cells(condensed->level, to_array(std::move(condensed->cells)));
}

Condensed from_cells(const Cells& cells) { return {cells.first, copy_of(cells.second)}; }

void bind_condensed(py::module_& module) {
  module.def(
      "condense",
      [](const BoundField& outline, const Array& points, const std::optional<Array>& weights,
         double unit) {
        return to_cells(run(py::none(), [&] {
          return condense(outline.field, view(points), to_weights(weights), unit);
        }));
      },
      "outline"_a, "points"_a, "weights"_a, "unit"_a);
  module.def(
      "merge_cells",
      [](const std::vector<Cells>& given, size_t dim) {
        std::vector<Condensed> parts;
        for (const Cells& cells : given) parts.push_back(from_cells(cells));
        return to_cells(run(py::none(), [&] { return merge(parts, dim); }));
      },
      "parts"_a, "dim"_a);
  module.def(
      "delegates",
      [](const BoundField& outline, const Cells& cells) {
        const Condensed condensed = from_cells(cells);
        Delegates found = run(py::none(), [&] { return delegates_of(outline.field, condensed); });
        return py::make_tuple(to_array(std::move(found.points)), to_array(std::move(found.weights)),
                              to_array(std::move(found.crowds)));
      },
      "outline"_a, "cells"_a);
}

}  // namespace

void bind_chunks(py::module_& module) {
  bind_summary(module);
  bind_shared_patch(module);
  bind_condensed(module);
}

}  // namespace votefield::bindings
