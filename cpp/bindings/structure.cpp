#include "votefield/structure.hpp"

#include "image.hpp"

namespace votefield::bindings {
namespace {

template <class Real>
py::tuple to_tuple(BasicStructure<Real>&& structure, std::vector<std::size_t> shape) {
  const py::array dimension = to_array(std::move(structure.dimension), shape);
  shape.push_back(structure.dim);
  const py::array saliency = to_array(std::move(structure.saliency), shape);
  shape.push_back(structure.dim);
  return py::make_tuple(to_array(std::move(structure.tensors), shape), saliency,
                        to_array(std::move(structure.directions), shape), dimension);
}

}  // namespace

void bind_structure(py::module_& module) {
  using namespace py::literals;
  module.def(
      "tensor_vote",
      [](const Array& points, double bandwidth, const std::optional<Array>& normals,
         const std::optional<Array>& queries, std::int64_t passes, const py::object& report) {
        TensorVoteOptions options{.bandwidth = bandwidth, .passes = passes};
        if (normals) {
          const auto given = normals->unchecked<3>();
          options.normals_per_point = given.shape(1);
          options.normals = {normals->data(), given.shape(0) * options.normals_per_point,
                             static_cast<std::size_t>(given.shape(2))};
        }
        if (queries) options.queries = view(*queries);
        const PointsView rows = view(points);
        return to_tuple(run(report, [&] { return tensor_vote(rows, options); }),
                        {options.queries.value_or(rows).count});
      },
      "points"_a, "bandwidth"_a, "normals"_a, "queries"_a, "passes"_a, "report"_a);

  module.def(
      "tensor_vote_image",
      [](const py::array& values, const std::optional<Mask>& valid, std::vector<double> bandwidth,
         const std::string& feature, std::optional<double> sigma, std::int64_t scales,
         std::optional<double> threshold, std::int64_t passes, const py::object& report) {
        const ImageView image = image_view(values, {}, valid);
        const ImageVoteOptions given{
            std::move(bandwidth), feature_named(feature), sigma, scales, threshold, passes};
        auto [structure, used] = run(report, [&] { return tensor_vote_image(image, given); });
        return py::make_tuple(to_tuple(std::move(structure), image.shape), name_of(used.feature),
                              used.sigma, used.threshold);
      },
      "values"_a, "valid"_a, "bandwidth"_a, "feature"_a, "sigma"_a, "scales"_a, "threshold"_a,
      "passes"_a, "report"_a);
}

}  // namespace votefield::bindings
