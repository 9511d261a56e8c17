#include "votefield/blobs.hpp"

#include "image.hpp"

namespace votefield::bindings {
namespace {

using Centers = py::array_t<std::int64_t, py::array::c_style>;
/// Shape, centers, sigmas, weights and offset.
using Parts = std::tuple<std::vector<std::size_t>, Centers, Array, Array, double>;

BlobsView blobs_view(const Parts& parts) {
  const auto all = [](const auto& array) { return std::span(array.data(), array.size()); };
  const auto& [shape, centers, sigmas, weights, offset] = parts;
  return {shape, all(centers), all(sigmas), all(weights), offset};
}

py::tuple to_parts(Blobs&& blobs) {
  const std::vector<std::size_t> rows = {blobs.weights.size(), blobs.shape.size()};
  return py::make_tuple(blobs.shape, to_array(std::move(blobs.centers), rows),
                        to_array(std::move(blobs.sigmas), rows), to_array(std::move(blobs.weights)),
                        blobs.offset);
}

void bind_methods(py::module_& module) {
  using namespace py::literals;
  module.def(
      "refit_blobs",
      [](const Parts& parts, const py::array& values, const py::object& report) {
        const BlobsView blobs = blobs_view(parts);
        const ImageView image = image_view(values, {}, {});
        return to_parts(run(report, [&] { return refit(blobs, image); }));
      },
      "parts"_a, "values"_a, "report"_a);

  module.def(
      "blob_coefficients",
      [](const Parts& parts) {
        const BlobsView blobs = blobs_view(parts);
        return to_array(run(py::none(), [&] { return coefficients(blobs); }));
      },
      "parts"_a);

  module.def(
      "render_blobs",
      [](const Parts& parts, const std::vector<Array>& axes, const std::vector<std::int64_t>& order,
         const py::object& report) {
        const BlobsView blobs = blobs_view(parts);
        std::vector<std::vector<double>> grid;
        for (const Array& axis : axes) grid.emplace_back(axis.data(), axis.data() + axis.size());
        return to_array(run(report, [&] { return render(blobs, std::move(grid), order); }));
      },
      "parts"_a, "axes"_a, "order"_a, "report"_a);
}

}  // namespace

void bind_blobs(py::module_& module) {
  using namespace py::literals;
  bind_methods(module);

  module.def(
      "support_blobs",
      [](const py::array& values, const std::vector<double>& sigma, double epsilon, double C,
         bool osqp, double rtol, std::optional<std::int64_t> max_iterations,
         const std::optional<Parts>& start, const py::object& report) {
        const ImageView image = image_view(values, {}, {});
        SupportOptions options = {C, osqp ? BlobSolver::osqp : BlobSolver::matrix_free, rtol,
                                  max_iterations};
        if (start) options.start = blobs_view(*start);
        SupportBlobs result =
            run(report, [&] { return support_blobs(image, sigma, epsilon, options); });
        return py::make_tuple(to_parts(std::move(result.blobs)), result.kkt_residual,
                              result.iterations);
      },
      "values"_a, "sigma"_a, "epsilon"_a, "C"_a, "osqp"_a, "rtol"_a, "max_iterations"_a, "start"_a,
      "report"_a);

  module.def(
      "sparse_scale_space",
      [](const py::array& values, const std::vector<double>& sigma, double epsilon,
         const py::object& report) {
        const ImageView image = image_view(values, {}, {});
        ScaleSpace result = run(report, [&] { return sparse_scale_space(image, sigma, epsilon); });
        return py::make_tuple(to_array(std::move(result.image), image.shape),
                              to_array(std::move(result.sources), image.shape));
      },
      "values"_a, "sigma"_a, "epsilon"_a, "report"_a);

  module.def(
      "select_blobs",
      [](const py::array& values, std::int64_t count,
         const std::vector<std::vector<double>>& sigmas, const py::object& report) {
        const ImageView image = image_view(values, {}, {});
        return to_parts(run(report, [&] { return select_blobs(image, count, sigmas); }));
      },
      "values"_a, "count"_a, "sigmas"_a, "report"_a);
}

}  // namespace votefield::bindings
