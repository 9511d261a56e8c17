#include "modes/principal_axes.hpp"

#include <Eigen/Core>

#include "base/parallel.hpp"

namespace votefield {

PrincipalAxes principal_axes(PointsView points, std::span<const double> weights,
                             std::size_t count) {
  using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  constexpr int kPowerSteps = 24;
  constexpr double kNextToNone = 1e-8;
  Eigen::VectorXd shares = Eigen::VectorXd::Ones(points.count);
  if (!weights.empty()) shares = Eigen::Map<const Eigen::VectorXd>(weights.data(), points.count);
  shares /= shares.sum();
  Matrix offsets = Eigen::Map<const Matrix>(points[0], points.count, points.dim);
  offsets.rowwise() -= (shares.transpose() * offsets).eval();
  offsets.array().colwise() *= shares.array().sqrt();

  PrincipalAxes axes{{{}, points.dim}, {}, offsets.squaredNorm()};
  while (axes.variances.size() < count &&
         offsets.squaredNorm() > kNextToNone * axes.total_variance) {
    Eigen::Index farthest;
    offsets.rowwise().squaredNorm().maxCoeff(&farthest);
    Eigen::VectorXd axis = offsets.row(farthest).normalized();
    for (int step = 0; step < kPowerSteps; ++step) {
      checkpoint();
      axis = (offsets.transpose() * (offsets * axis)).stableNormalized();
    }
    const Eigen::VectorXd along = offsets * axis;
    offsets.noalias() -= along * axis.transpose();
    axes.directions.values.insert(axes.directions.values.end(), axis.begin(), axis.end());
    axes.variances.push_back(along.squaredNorm());
  }
  return axes;
}

}  // namespace votefield
