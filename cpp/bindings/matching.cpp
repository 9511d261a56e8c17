#include "votefield/matching.hpp"

#include "image.hpp"

namespace votefield::bindings {

void bind_matching(py::module_& module) {
  using namespace py::literals;
  using PerAxis = std::array<std::int64_t, 2>;
  module.def(
      "match",
      [](const ImageParts& first, const ImageParts& second, PerAxis window, PerAxis search,
         PerAxis step, const std::optional<Array>& positions, const std::optional<Array>& initial,
         std::optional<std::int64_t> peaks, bool by_gradient, const py::object& report) {
        MatchOptions options = {window, search, step};
        if (positions) options.positions = view(*positions);
        if (initial) {
          options.initial = {initial->data(),
                             {initial->shape(), initial->shape() + initial->ndim() - 1}};
        }
        options.peaks = peaks;
        options.refine = by_gradient ? Refine::gradient : Refine::peak;
        const ImageView views[2] = {std::apply(image_view, first), std::apply(image_view, second)};
        Matches found = run(report, [&] { return match(views[0], views[1], options); });
        return py::make_tuple(to_array(std::move(found.x)), to_array(std::move(found.y)),
                              found.peaks, to_array(std::move(found.displacements)),
                              to_array(std::move(found.scores)));
      },
      "first"_a, "second"_a, "window"_a, "search"_a, "step"_a, "positions"_a, "initial"_a,
      "peaks"_a, "by_gradient"_a, "report"_a);
}

}  // namespace votefield::bindings
