#include "voting/frame.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "base/parallel.hpp"
#include "base/require.hpp"
#include "voting/row_kernels.hpp"

namespace votefield {
namespace {

using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// Keeps every square in range.
constexpr double kLargest = 1e150;

template <class Change>
void change_rows(Points& rows, const Change& change) {
  const std::size_t grain = ceil_div(1 << 16, rows.dim * rows.dim);
  parallel_ranges(rows.count(), grain, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) change(rows[row]);
  });
}

}  // namespace

Frame::Frame(const WeightedPoints& points, const Bandwidth& bandwidth, Kernel kernel) {
  const std::size_t dim = points.all.dim;
  if (const auto* rule = std::get_if<Rule>(&bandwidth)) {
    set_matrix(rule_bandwidth(points, *rule, kernel), points.rows());
  } else if (const auto* width = std::get_if<double>(&bandwidth)) {
    set_widths(std::vector(dim, *width));
  } else if (const auto* widths = std::get_if<std::vector<double>>(&bandwidth)) {
    require(widths->size() == dim, "bandwidth has ", widths->size(),
            " entries, but the points have dimension ", dim, ".");
    set_widths(*widths);
  } else {
    const auto* factor = std::get_if<CholeskyFactor>(&bandwidth);
    const Points& given = factor ? factor->lower : std::get<Points>(bandwidth);
    require(given.dim == dim && given.values.size() == dim * dim, "bandwidth has shape (",
            given.count(), ", ", given.dim, "), but the points have dimension ", dim, ".");
    require_finite(given, "bandwidth");
    factor ? set_factor(given, points.rows()) : set_matrix(given, points.rows());
  }
  if (!sheared()) remove_offset(points.rows());
}

// Sums do not need this, but paths do: far from zero, positions are too coarse for small steps.
void Frame::remove_offset(PointsView rows) {
  constexpr double kLargeOffset = 1e5;  // in bandwidths
  std::optional<Box> box;
  for (std::size_t k = 0; k < dim(); ++k) {
    if (!(std::abs(rows[0][k]) * scale_[k] > kLargeOffset)) continue;
    if (!box) box = Cloud(rows).box;
    // Numbers within a factor of two of each other subtract exactly.
    if (!(box->high[k] - box->low[k] < std::abs(rows[0][k]) / 4)) continue;
    centre_.resize(dim());
    centre_[k] = rows[0][k];
  }
}

void Frame::set_widths(std::vector<double> widths) {
  widths_ = std::move(widths);
  scale_.reserve(widths_.size());
  for (double width : widths_) {
    require(width > 0 && std::isfinite(width), "bandwidth must be positive and finite, got ", width,
            ".");
    require(width >= 1 / kLargest && width <= kLargest, "bandwidth must be from ", 1 / kLargest,
            " to ", kLargest, ", got ", width, ". Rescale the points.");
    scale_.push_back(1 / width);
    log_determinant_ += std::log(width);
  }
}

void Frame::set_matrix(Points matrix, PointsView rows) {
  constexpr double kAsymmetry = 1e-6;  // lets a matrix computed in float32 through
  const std::size_t dim = matrix.dim;
  std::vector<double> widths(dim);
  bool diagonal = true;
  for (std::size_t a = 0; a < dim; ++a) {
    require(matrix[a][a] > 0, "bandwidth is not positive definite: its diagonal has ", matrix[a][a],
            ".");
    widths[a] = std::sqrt(matrix[a][a]);
    for (std::size_t b = 0; b < a; ++b) {
      require(std::abs(matrix[a][b] - matrix[b][a]) <= kAsymmetry * widths[a] * widths[b],
              "bandwidth must be a symmetric positive definite matrix, but entries (", a, ", ", b,
              ") and (", b, ", ", a, ") differ.");
      matrix[a][b] = matrix[b][a] = (matrix[a][b] + matrix[b][a]) / 2;
      diagonal &= matrix[a][b] == 0;
    }
  }
  set_widths(std::move(widths));
  matrix_ = std::move(matrix);
  if (diagonal) return;

  const Eigen::Map<const Matrix> given(matrix_.values.data(), dim, dim);
  const Eigen::LLT<Matrix> cholesky(given);
  const auto pivots = cholesky.matrixLLT().diagonal().array();
  const double rounding = 4 * dim * std::numeric_limits<double>::epsilon();
  require(cholesky.info() == Eigen::Success &&
              (pivots.square() > rounding * given.diagonal().array()).all(),
          "bandwidth is not positive definite.");
  std::vector<double> lower(dim * dim);
  Eigen::Map<Matrix>(lower.data(), dim, dim) = cholesky.matrixL();
  shear(std::move(lower), rows);
}

void Frame::set_factor(const Points& lower, PointsView rows) {
  const std::size_t dim = lower.dim;
  const Eigen::Map<const Matrix> given(lower.values.data(), dim, dim);
  require(given.isLowerTriangular(0) && (given.diagonal().array() > 0).all(),
          "bandwidth's factor must be lower triangular with a positive diagonal.");
  std::vector<double> widths(dim);
  for (std::size_t k = 0; k < dim; ++k) widths[k] = given.row(k).stableNorm();
  set_widths(std::move(widths));
  if (!given.isDiagonal(0)) shear(lower.values, rows);
}

void Frame::shear(std::vector<double> lower, PointsView rows) {
  factor_ = std::move(lower);
  inverse_.resize(factor_.size());
  const Eigen::Map<const Matrix> factor(factor_.data(), dim(), dim());
  Eigen::Map<Matrix>(inverse_.data(), dim(), dim()) =
      factor.triangularView<Eigen::Lower>().solve(Matrix::Identity(dim(), dim()));
  log_determinant_ = factor.diagonal().array().log().sum();
  centre_ = typical_point(rows);
  std::ranges::fill(scale_, 1.0);
}

Points Frame::matrix() const {
  if (matrix_.dim) return matrix_;
  Points matrix{std::vector<double>(dim() * dim()), dim()};
  for (std::size_t k = 0; k < dim(); ++k) matrix[k][k] = widths_[k] * widths_[k];
  if (sheared()) {
    const Eigen::Map<const Matrix> factor(factor_.data(), dim(), dim());
    Eigen::Map<Matrix>(matrix.values.data(), dim(), dim()) = factor.lazyProduct(factor.transpose());
  }
  return matrix;
}

double Frame::width(std::size_t axis) const { return widths_[axis]; }

void Frame::enter(PointsView rows, double* out) const {
  if (sheared()) return row_kernels().whiten(rows, centre_.data(), inverse_.data(), out);
  for (std::size_t row = 0; row < rows.count; ++row) {
    for (std::size_t k = 0; k < rows.dim; ++k) *out++ = rows[row][k] - (moved() ? centre_[k] : 0);
  }
}

Cloud Frame::adopt(PointsView rows, const char* name) const {
  require(rows.dim == dim(), name, " has shape (", rows.count, ", ", rows.dim,
          "), but the points have dimension ", dim(), ". One row is one point",
          rows.count == dim() ? "; try transposing it." : ".");
  require(rows.count <= kMaxRows, name, " has ", rows.count, " rows; the limit is ", kMaxRows, ".");
  const auto whiten = [&](std::size_t begin, std::size_t end, double* out) {
    enter({rows[begin], end - begin, rows.dim}, out);
  };
  Cloud cloud = moved() ? Cloud(rows.count, rows.dim, whiten) : Cloud(rows);
  if (!cloud.finite) require_finite(rows, name);
  for (std::size_t k = 0; k < dim(); ++k) {
    require(cloud.finite && std::max(-cloud.box.low[k], cloud.box.high[k]) * scale_[k] <= kLargest,
            name, " has values of more than ", kLargest,
            " bandwidths. If they mark missing data, drop them first.");
  }
  return cloud;
}

void Frame::restore_positions(Points& positions) const {
  if (!moved()) return;
  if (sheared()) restore_steps(positions);
  change_rows(positions, [&](double* row) {
    for (std::size_t k = 0; k < dim(); ++k) row[k] += centre_[k];
  });
}

void Frame::restore_steps(Points& steps) const {
  change_rows(steps, [&, size = dim()](double* row) {
    for (std::size_t a = size; a-- > 0;) {
      row[a] *= sheared() ? factor_[a * size + a] : widths_[a];
      for (std::size_t b = 0; sheared() && b < a; ++b) row[a] += factor_[a * size + b] * row[b];
    }
  });
}

void Frame::restore_gradients(Points& gradients) const {
  change_rows(gradients, [&, size = dim()](double* row) {
    for (std::size_t a = 0; a < size; ++a) {
      row[a] *= sheared() ? inverse_[a * size + a] : scale_[a];
      for (std::size_t b = a + 1; sheared() && b < size; ++b) {
        row[a] += inverse_[b * size + a] * row[b];
      }
    }
  });
}

}  // namespace votefield
