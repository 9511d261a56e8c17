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

Matrix matrix_of(const Points& rows) {
  return Eigen::Map<const Matrix>(rows.values.data(), rows.dim, rows.dim);
}

Points scaled(Points matrix, double factor) {
  for (double& entry : matrix.values) entry *= factor;
  return matrix;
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

void require_enough(std::size_t rows, std::size_t count, std::size_t dim) {
  require(count > dim, "points has shape (", rows, ", ", dim, "): ", count,
          count == 1 ? " point" : " points", count < rows ? " with weight" : "", " in ", dim,
          dim == 1 ? " dimension" : " dimensions",
          " cannot give a bandwidth, having no spread in some direction. ",
          rows > 1 && rows < dim ? "One row is one point; try points.T." : "Give one as a number.");
}

Points unbiased_covariance(const Moments& moments) {
  require_enough(moments.rows, moments.count, moments.covariance.dim);
  const Matrix covariance = matrix_of(moments.covariance);
  require(covariance.allFinite(),
          "points is too spread out: its covariance overflows. Rescale it.");
  require_spread(covariance);
  const double effective = moments.effective_count;
  require(effective > kLeastEffectiveCount,
          "weights put nearly everything on one point, which leaves no spread for a rule to "
          "choose a bandwidth from. Give one as a number.");
  return scaled(moments.covariance, effective / (effective - 1));
}

Moments checked_moments(const WeightedPoints& points) {
  const std::size_t count = points.rows().count, dim = points.all.dim;
  if (count <= dim) require_finite(points.all, "points");
  require_enough(points.all.count, count, dim);
  Moments moments = moments_of(points);
  if (!matrix_of(moments.covariance).allFinite()) require_finite(points.all, "points");
  return moments;
}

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

Moments moments_of(const WeightedPoints& points) {
  const std::size_t dim = points.all.dim;
  std::vector<double> pivot = typical_point(points.rows());
  for (bool recentred = false;; recentred = true) {
    const Matrix moments = moments_about(points, pivot);
    const Eigen::VectorXd mean = moments.col(0).tail(dim);
    const Matrix covariance = moments.bottomRightCorner(dim, dim) - mean * mean.transpose();
    // A pivot many deviations from the mean has cost digits.
    const bool cancelled = (mean.array().square() > 100 * covariance.diagonal().array()).any();
    if (recentred || !cancelled) {
      return {
          points.all.count,           points.rows().count,
          effective_count(points),    std::move(pivot),
          {mean.begin(), mean.end()}, {{covariance.data(), covariance.data() + dim * dim}, dim}};
    }
    for (std::size_t k = 0; k < dim; ++k) pivot[k] += mean[k];
  }
}

bool has_spread(const WeightedPoints& points) {
  return points.rows().count > points.all.dim && effective_count(points) > kLeastEffectiveCount &&
         spans_every_direction(matrix_of(moments_of(points).covariance));
}

Points checked_covariance(const WeightedPoints& points) {
  return unbiased_covariance(checked_moments(points));
}

Points rule_bandwidth(const Moments& moments, Rule rule, Kernel kernel) {
  const std::size_t dim = moments.covariance.dim;
  const double size = moments.effective_count * (rule == Rule::scott ? 1 : (dim + 2) / 4.0);
  return scaled(unbiased_covariance(moments),
                1 / axis_variance(kernel, dim) * std::pow(size, -2.0 / (dim + 4)));
}

Points rule_bandwidth(const WeightedPoints& points, Rule rule, Kernel kernel, const Bounds& walls) {
  if (rule == Rule::scott || rule == Rule::silverman) {
    return rule_bandwidth(checked_moments(points), rule, kernel);
  }
  return scaled(fitted_bandwidth(points, rule, walls), 1 / axis_variance(kernel, points.all.dim));
}

Points select_bandwidth(PointsView points, Rule rule, Kernel kernel, Weights weights) {
  return rule_bandwidth(WeightedPoints(points, weights), rule, kernel);
}

}  // namespace votefield
