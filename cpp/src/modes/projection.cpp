#include "modes/projection.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "voting/tree.hpp"

namespace votefield {

using std::size_t;

Projection::Projection(const Survey& survey) : survey_(survey) {
  // A full H takes time cubic in the dimension to factor.
  constexpr size_t kMostDimensions = 2048, kMostAxes = 16;
  const size_t dim = survey.points.dim;
  // The last variances fall steeply in any data, so no drop is sought among them.
  const size_t most = std::min({dim / 2, survey.points.count() / 4, kMostAxes});
  if (dim <= Tree::kFewDimensions || dim > kMostDimensions || most < 2) return;
  axes_ = principal_axes(survey.points, survey.weights, most + 1);
  const std::vector<double>& variances = axes_.variances;
  double steepest = 0;
  for (size_t next = 1; variances.size() > 2 && next < variances.size(); ++next) {
    const double drop = variances[next - 1] / variances[next];
    if (drop > steepest) steepest = drop, leading_ = next;
  }
  dim_ = std::max<size_t>(leading_, 2);
}

Points Projection::points() const {
  const PointsView rows = survey_.points;
  Points seen{{}, dim_};
  for (size_t row = 0; row < rows.count; ++row) {
    for (size_t axis = 0; axis < dim_; ++axis)
      seen.values.push_back(
          std::inner_product(rows[row], rows[row + 1], axes_.directions[axis], 0.0));
  }
  return seen;
}

Points Projection::bandwidth(std::span<const double> widths) const {
  constexpr double kBlind = 10, kBestConditioned = 1e-10;
  const size_t dim = survey_.points.dim;
  const double rest =
      axes_.total_variance - std::reduce(axes_.variances.begin(), axes_.variances.begin() + dim_);
  const double across = std::max(kBlind * rest, std::pow(std::ranges::max(widths), 2));
  const std::vector<double> on_lattice = survey_.widths(0);
  Points matrix{std::vector<double>(dim * dim), dim};
  for (size_t a = 0; a < dim; ++a) matrix[a][a] = across + on_lattice[a] * on_lattice[a];
  for (size_t axis = 0; axis < dim_; ++axis) {
    const double* direction = axes_.directions[axis];
    const double less = across - std::max(widths[axis] * widths[axis], kBestConditioned * across);
    for (size_t a = 0; a < dim; ++a) {
      for (size_t b = 0; b < dim; ++b) matrix[a][b] -= less * (direction[a] * direction[b]);
    }
  }
  for (size_t a = 0; a < dim; ++a) {
    for (size_t b = 0; b < dim; ++b) matrix[a][b] *= survey_.units[a] * survey_.units[b];
  }
  return matrix;
}

}  // namespace votefield
