#include "blobs/short_taps.hpp"

#include <Eigen/QR>
#include <numbers>

namespace votefield::blobs {
namespace {

constexpr double kError = 0.015;
constexpr size_t kMaxFittedRadius = 64;

// Row i takes the taps from the centre on to the filter's response at the i-th frequency.
Eigen::MatrixXd responses(Eigen::Index frequencies, Eigen::Index radius) {
  const Eigen::ArrayXd twice_cosine =
      2 * Eigen::ArrayXd::LinSpaced(frequencies, 0, std::numbers::pi).cos();
  Eigen::MatrixXd matrix(frequencies, radius + 1);
  matrix.col(0).setConstant(2);
  matrix.col(1) = twice_cosine;
  for (Eigen::Index i = 2; i <= radius; ++i) {
    matrix.col(i) = twice_cosine * matrix.col(i - 1).array() - matrix.col(i - 2).array();
  }
  matrix.col(0).setConstant(1);
  return matrix;
}

// The fewest taps, under `limit` in radius, whose response differs from the blob's by kError times
// that plus its peak over `condition`. Empty if there are none.
Taps fitted_taps(double sigma, double condition, size_t limit) {
  const Taps exact = blob_taps(sigma, SIZE_MAX, kError * kError / condition);
  const auto reach = static_cast<Eigen::Index>(radius_of(exact));
  Eigen::MatrixXd matrix = responses(3 * reach, reach);
  Eigen::VectorXd wanted = matrix * Eigen::Map<const Eigen::VectorXd>(&exact[reach], reach + 1);
  const Eigen::VectorXd weights = (wanted.array().abs() + wanted[0] / condition).inverse();
  matrix = weights.asDiagonal() * matrix;
  wanted = weights.asDiagonal() * wanted;

  for (auto radius = static_cast<size_t>(3 * sigma); radius < limit; radius += 1 + radius / 16) {
    const auto used = matrix.leftCols(radius + 1);
    Eigen::VectorXd half = used.householderQr().solve(wanted);
    half *= wanted[0] / used.row(0).dot(half);  // the step's length relies on the peak
    if ((used * half - wanted).lpNorm<Eigen::Infinity>() > kError) continue;
    Taps taps(2 * radius + 1);
    for (size_t i = 0; i <= radius; ++i) taps[radius - i] = taps[radius + i] = half[i];
    return taps;
  }
  return {};
}

}  // namespace

Triple<Taps> short_taps(const Program& program) {
  Triple<Taps> taps = program.taps(kError);
  for (size_t k = 0; k < 3; ++k) {
    const size_t radius = radius_of(taps[k]);
    if (radius < 2 || radius > kMaxFittedRadius || radius + 1 == program.layout.extent[k]) continue;
    const Taps fitted = fitted_taps(program.sigma[k], program.condition(), radius);
    if (!fitted.empty()) taps[k] = fitted;
  }
  return taps;
}

}  // namespace votefield::blobs
