#include <Eigen/Cholesky>
#include <algorithm>
#include <array>
#include <cmath>

#include "base/parallel.hpp"
#include "base/require.hpp"
#include "voting/fitted_rules.hpp"
#include "voting/kernel.hpp"
#include "voting/row_kernels.hpp"
#include "voting/weighted_points.hpp"

namespace votefield {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// Weighted mean of y y^T with y = (1, point - pivot).
Matrix moments_about(const WeightedPoints& points, const std::vector<double>& pivot) {
  constexpr std::size_t kPiecesAtOnce = 16, kBlock = RowKernels::kMomentRows;
  const PointsView rows = points.rows();
  const std::size_t size = rows.dim + 1;
  const std::size_t grain = kBlock * std::max<std::size_t>(1, 256 / size / size);
  const std::size_t pieces = ceil_div(rows.count, grain);
  const std::size_t lanes = std::min(pieces, size > 1024 ? 2 : kPiecesAtOnce);
  std::vector<Matrix> sums(lanes, Matrix::Zero(size, size));
  parallel_for(lanes, [&](std::size_t lane, std::size_t) {
    const Buffer<double> scratch((size + 1) * kBlock);
    for (std::size_t begin = lane * grain; begin < rows.count; begin += lanes * grain) {
      checkpoint();
      row_kernels().moments({rows[begin], std::min(grain, rows.count - begin), rows.dim},
                            points.weights.empty() ? nullptr : &points.weights[begin], pivot.data(),
                            sums[lane].data(), scratch.data());
    }
  });
  for (std::size_t lane = 1; lane < lanes; ++lane) sums[0] += sums[lane];
  sums[0] /= points.total_weight;
  return sums[0].selfadjointView<Eigen::Lower>();
}

Matrix biased_covariance(const WeightedPoints& points) {
  const std::size_t dim = points.all.dim;
  std::vector<double> pivot = typical_point(points.rows());
  for (bool recentred = false;; recentred = true) {
    const Matrix moments = moments_about(points, pivot);
    const Eigen::VectorXd mean = moments.col(0).tail(dim);
    const Matrix covariance = moments.bottomRightCorner(dim, dim) - mean * mean.transpose();
    // A pivot many deviations from the mean has cost digits.
    const bool cancelled = (mean.array().square() > 100 * covariance.diagonal().array()).any();
    if (recentred || !cancelled) return covariance;
    for (std::size_t k = 0; k < dim; ++k) pivot[k] += mean[k];
  }
}

bool spans_every_direction(const Matrix& covariance) {
  constexpr double kLeastUnexplainedVariance = 1e-12;
  const Eigen::LLT<Matrix> cholesky(covariance);
  const auto unexplained = cholesky.matrixLLT().diagonal().array().square();
  return cholesky.info() == Eigen::Success &&
         (unexplained > kLeastUnexplainedVariance * covariance.diagonal().array()).all();
}

void require_spread(const Matrix& covariance) {
  for (Eigen::Index k = 0; k < covariance.rows(); ++k) {
    require(covariance(k, k) > 0, "points has no spread along axis ", k,
            ", so a rule cannot choose a bandwidth. Give one as a number.");
  }
  require(spans_every_direction(covariance),
          "points has no spread in some direction (the points are collinear, or one column follows "
          "from the others), so a rule cannot choose a bandwidth. Give one as a number.");
}

constexpr double kLeastEffectiveCount = 1 + 1e-9;

}  // namespace

Rule rule_named(std::string_view name) {
  constexpr std::array<std::string_view, 4> kNames = {"scott", "silverman", "plugin", "likelihood"};
  const auto found = std::ranges::find(kNames, name);
  require(found != kNames.end(), "bandwidth rule '", name,
          "' is unknown. Use scott, silverman, plugin or likelihood.");
  return static_cast<Rule>(found - kNames.begin());
}

double effective_count(const WeightedPoints& points) {
  if (points.weights.empty()) return points.total_weight;
  const Eigen::Map<const Eigen::VectorXd> weights(points.weights.data(), points.weights.size());
  return points.total_weight * points.total_weight / weights.squaredNorm();
}

bool has_spread(const WeightedPoints& points) {
  return points.rows().count > points.all.dim && effective_count(points) > kLeastEffectiveCount &&
         spans_every_direction(biased_covariance(points));
}

Points checked_covariance(const WeightedPoints& points) {
  const std::size_t count = points.rows().count, dim = points.all.dim;
  if (count <= dim) {
    require_finite(points.all, "points");
    const bool transposed = points.all.count > 1 && points.all.count < dim;
    refuse("points has shape (", points.all.count, ", ", dim, "): ", count,
           count == 1 ? " point" : " points", count < points.all.count ? " with weight" : "",
           " in ", dim, dim == 1 ? " dimension" : " dimensions",
           " cannot give a bandwidth, having no spread in some direction. ",
           transposed ? "One row is one point; try points.T." : "Give one as a number.");
  }
  const Matrix covariance = biased_covariance(points);
  if (!covariance.allFinite()) {
    require_finite(points.all, "points");
    refuse("points is too spread out: its covariance overflows. Rescale it.");
  }
  require_spread(covariance);

  const double effective = effective_count(points);
  require(effective > kLeastEffectiveCount,
          "weights put nearly everything on one point, which leaves no spread for a rule to "
          "choose a bandwidth from. Give one as a number.");
  Points matrix{std::vector<double>(dim * dim), dim};
  Eigen::Map<Matrix>(matrix.values.data(), dim, dim) = effective / (effective - 1) * covariance;
  return matrix;
}

Points rule_bandwidth(const WeightedPoints& points, Rule rule, Kernel kernel, const Bounds& walls) {
  const std::size_t dim = points.all.dim;
  const bool fitted = rule == Rule::plugin || rule == Rule::likelihood;
  Points matrix = fitted ? fitted_bandwidth(points, rule, walls) : checked_covariance(points);
  double factor = 1 / axis_variance(kernel, dim);
  if (!fitted) {
    const double size = effective_count(points) * (rule == Rule::scott ? 1 : (dim + 2) / 4.0);
    factor *= std::pow(size, -2.0 / (dim + 4));
  }
  for (double& entry : matrix.values) entry *= factor;
  return matrix;
}

Points select_bandwidth(PointsView points, Rule rule, Kernel kernel, Weights weights) {
  return rule_bandwidth(WeightedPoints(points, weights), rule, kernel);
}

}  // namespace votefield
