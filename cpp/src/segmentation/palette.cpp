#include "segmentation/palette.hpp"

#include <Eigen/Dense>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>

#include "base/parallel.hpp"

namespace votefield {
namespace {

using std::size_t;

struct Group {
  Group(PointsView points, std::span<size_t> rows) : members(rows), mean(points.dim) {
    const auto count = static_cast<double>(rows.size());
    const double* origin = points[rows[0]];
    std::vector<double> squares(points.dim);
    for (const size_t row : rows) {
      for (size_t k = 0; k < points.dim; ++k) {
        const double gap = points[row][k] - origin[k];
        mean[k] += gap;
        squares[k] += gap * gap;
      }
    }
    for (size_t k = 0; k < points.dim; ++k) {
      const double along = squares[k] - mean[k] * mean[k] / count;
      if (along > spread) spread = along, axis = k;
      mean[k] = origin[k] + mean[k] / count;
    }
  }

  std::span<size_t> members;
  std::vector<double> mean;
  double spread = 0;
  size_t axis = 0;
};

}  // namespace

std::vector<float> find_palette(PointsView points, size_t size) {
  constexpr double kConstant = 1e-4;  // a sum of squares that rounding could explain
  std::vector<size_t> rows(points.count);
  std::iota(rows.begin(), rows.end(), 0);
  std::vector<Group> groups = {Group(points, rows)};
  while (groups.size() < size) {
    Group& widest = *std::ranges::max_element(groups, {}, &Group::spread);
    if (widest.spread < kConstant) break;
    const std::span<size_t> members = widest.members;
    size_t lower = 0;
    for (size_t& row : members) {
      const bool below = points[row][widest.axis] < widest.mean[widest.axis];
      std::swap(row, members[lower]);
      lower += below;
    }
    widest = Group(points, members.first(lower));
    groups.emplace_back(points, members.subspan(lower));
  }
  std::vector<float> centres;
  for (const Group& group : groups)
    centres.insert(centres.end(), group.mean.begin(), group.mean.end());
  return centres;
}

std::vector<float> whitening_rows(PointsView points, size_t count, double floor) {
  using Matrix = Eigen::MatrixXd;
  const auto dim = static_cast<Eigen::Index>(points.dim);
  const auto kept = static_cast<Eigen::Index>(std::min(count, points.dim));
  Matrix centred =
      Eigen::Map<const Matrix>(points.data, dim, static_cast<Eigen::Index>(points.count));
  centred.colwise() -= centred.rowwise().mean().eval();

  // Subspace iteration from cosines: its time is linear in the number of bands. Products are taken
  // one vector at a time, which Eigen never spreads over threads.
  Matrix basis = Matrix::Identity(dim, kept);
  const auto scatter = [&] {
    Matrix product(dim, kept);
    for (Eigen::Index k = 0; k < kept; ++k) {
      product.col(k) = centred * (centred.transpose() * basis.col(k)) / centred.cols();
    }
    return product;
  };
  if (kept < dim) {
    basis = Matrix::NullaryExpr(dim, kept, [&](Eigen::Index band, Eigen::Index k) {
      return std::cos(std::numbers::pi * (band + 0.5) * k / dim);
    });
    for (int pass = 0; pass < 4; ++pass) {
      checkpoint();
      basis = scatter().householderQr().householderQ() * Matrix::Identity(dim, kept);
    }
  }
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(basis.transpose().lazyProduct(scatter()));
  const Eigen::VectorXd gains = (solver.eigenvalues().array().max(0.0) + floor).rsqrt();
  const Matrix rows = basis.lazyProduct(solver.eigenvectors()) * gains.asDiagonal();
  return {rows.data(), rows.data() + rows.size()};
}

}  // namespace votefield
