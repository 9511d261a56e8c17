#include "votefield/motion.hpp"

#include "image.hpp"

namespace votefield::bindings {

void bind_motion(py::module_& module) {
  using namespace py::literals;
  module.def(
      "motion",
      [](const ImageParts& first, const ImageParts& second,
         std::optional<std::array<std::int64_t, 2>> search, bool as_paper,
         const py::object& report) {
        const MotionOptions options = {search, as_paper ? MotionMethod::paper : MotionMethod::full};
        const ImageView views[2] = {std::apply(image_view, first), std::apply(image_view, second)};
        Motion found = run(report, [&] { return motion(views[0], views[1], options); });
        return py::make_tuple(
            to_array(std::move(found.flow)), to_array(std::move(found.confidence)),
            to_array(std::move(found.occluded)), to_array(std::move(found.layers)), found.search);
      },
      "first"_a, "second"_a, "search"_a, "as_paper"_a, "report"_a);
}

}  // namespace votefield::bindings
