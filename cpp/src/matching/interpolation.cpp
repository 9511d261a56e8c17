#include "matching/interpolation.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numbers>

namespace votefield::matching {
namespace {

constexpr int kTaps = kInterpolationTaps, kFractions = 128;
using Table = Eigen::Matrix<double, kTaps, kFractions + 1>;

// The autocorrelation of the signals that the taps are fitted to: a spectrum that falls as that of
// a photograph does, and ends at two thirds of the highest frequency.
double correlation(double distance) {
  constexpr int kFrequencies = 24;
  double sum = 0;
  for (int k = 0; k <= kFrequencies; ++k) {
    const double frequency = 2 * std::numbers::pi / 3 * k / kFrequencies;
    sum += std::cos(frequency * distance) / std::pow(frequency + 0.05, 2);
  }
  return sum;
}

Table fitted_taps() {
  Eigen::Matrix<double, kTaps, kTaps> between;
  Table to_target;
  for (int i = 0; i < kTaps; ++i) {
    for (int j = 0; j < kTaps; ++j) between(i, j) = correlation(i - j);
    for (int j = 0; j <= kFractions; ++j) {
      to_target(i, j) = correlation(i + 1 - kTaps / 2 - static_cast<double>(j) / kFractions);
    }
  }
  const Table taps = between.llt().solve(to_target);
  return taps.array().rowwise() / taps.array().colwise().sum();
}

}  // namespace

Taps interpolation_taps(double fraction) {
  static const Table table = fitted_taps();
  const int below = std::min(static_cast<int>(fraction * kFractions), kFractions - 1);
  const double share = fraction * kFractions - below;
  Taps taps;
  for (int i = 0; i < kTaps; ++i) {
    taps[i] = table(i, below) + share * (table(i, below + 1) - table(i, below));
  }
  return taps;
}

}  // namespace votefield::matching
