#include "voting/stencil.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/lazy.hpp"

// A stencil's error is measured, once for each order and resolution, against the exact Gaussian.

namespace votefield {
namespace {

constexpr int kRungs = 33;  // resolutions from 2 to 32 cells a bandwidth
constexpr double kLongestRadius = 12;
constexpr int kOffsets = 8;  // positions within a cell that are tried, for voter and query
constexpr double kMarginBetweenOffsets = 1.2;

double resolution_of(int rung) { return 2 * std::exp2(rung / 8.0); }

std::size_t index_of(int order) {
  return std::ranges::find(Stencil::kOrders, order) - std::ranges::begin(Stencil::kOrders);
}

SplinePieces make_pieces(int order) {
  constexpr std::size_t kWidth = SplinePieces::kWidth;
  // The Cox-de Boor recurrence, on polynomials.
  long double weights[kWidth][kWidth] = {{1}};
  for (int n = 1; n < order; ++n) {
    for (int j = n; j >= 0; --j) {
      for (int p = n; p >= 0; --p) {
        const auto at = [&](int power, int cell) {
          return power < 0 || cell < 0 ? 0 : weights[power][cell];
        };
        weights[p][j] = ((n - j + 0.5L) * at(p, j - 1) + at(p - 1, j - 1) + (j + 0.5L) * at(p, j) -
                         at(p - 1, j)) /
                        n;
      }
    }
  }
  SplinePieces pieces{};
  for (int j = 0; j < order; ++j) {
    for (int p = 0; p < order; ++p) {
      pieces.coefficients[0][p][j] = weights[p][j];
      pieces.coefficients[1][p][j] = (p + 1) * weights[p + 1][j];
      pieces.coefficients[2][p][j] = (p + 1) * (p + 2) * weights[p + 2][j];
    }
  }
  return pieces;
}

// Two splines blur by sinc(w / 2)^(2 order). Its inverse is a series in w^2, and w^2k acts on the
// Gaussian as the Hermite polynomial (-1)^k He_2k.
std::vector<double> deconvolved_gaussian(int order, double resolution, std::size_t count) {
  constexpr int kTerms = 24;
  std::array<double, kTerms> sinc{1}, inverse{1};
  for (int k = 1; k < kTerms; ++k) {
    sinc[k] = -sinc[k - 1] / (8.0 * k * (2 * k + 1));
    for (int j = 1; j <= k; ++j)
      inverse[k] += ((1.0 - 2 * order) * j - k) * sinc[j] * inverse[k - j];
    inverse[k] /= k;
  }
  std::vector<double> taps(count);
  for (std::size_t cell = 0; cell < count; ++cell) {
    const double x = cell / resolution;
    double even = 1, odd = x, power = 1, sum = 0;
    for (int k = 0; k < kTerms; ++k) {
      sum += inverse[k] * power * even;
      power /= -resolution * resolution;
      even = x * odd - (2 * k + 1) * even;
      odd = x * even - (2 * k + 2) * odd;
    }
    taps[cell] = sum * std::exp(-x * x / 2);
  }
  return taps;
}

// The worst errors at each distance, in steps of 1 / kOffsets of a cell.
struct ErrorSample {
  double exact, value_error, either_error;
};

std::vector<ErrorSample> measure_errors(int order, double resolution) {
  const int cells = static_cast<int>(kLongestRadius * resolution);
  const std::vector<double> taps = deconvolved_gaussian(order, resolution, cells + 2 * order);
  double weights[2][kOffsets][SplinePieces::kWidth] = {};
  for (int n = 0; n < 2; ++n) {
    for (int offset = 0; offset < kOffsets; ++offset) {
      for (int p = order; p-- > 0;) {
        for (int j = 0; j < order; ++j) {
          double& weight = weights[n][offset][j];
          weight =
              weight * (1.0 * offset / kOffsets - 0.5) + spline_pieces(order).coefficients[n][p][j];
        }
      }
    }
  }
  std::vector<ErrorSample> samples((cells + 1) * kOffsets);
  for (std::size_t step = 0; step < samples.size(); ++step) {
    samples[step] = {std::exp(-std::pow(step / (kOffsets * resolution), 2) / 2), 0, 0};
  }
  std::vector<double> filtered(cells + order);
  for (int voter = 0; voter < kOffsets; ++voter) {
    for (int cell = 0; cell < cells + order; ++cell) {
      filtered[cell] = 0;
      for (int j = 0; j < order; ++j)
        filtered[cell] += weights[0][voter][j] * taps[std::abs(cell - j)];
    }
    for (int query = voter; query < (cells + 1) * kOffsets; ++query) {
      double value = 0, slope = 0;
      for (int j = 0; j < order; ++j) {
        value += weights[0][query % kOffsets][j] * filtered[query / kOffsets + j];
        slope += weights[1][query % kOffsets][j] * filtered[query / kOffsets + j];
      }
      ErrorSample& sample = samples[query - voter];
      const double distance = (query - voter) / (kOffsets * resolution);
      sample.value_error = std::max(sample.value_error, std::abs(value - sample.exact));
      sample.either_error = std::max({sample.either_error, sample.value_error,
                                      std::abs(slope * resolution + distance * sample.exact)});
    }
  }
  return samples;
}

double absolute_error(int order, int rung, bool slopes, double relative) {
  static Lazy<std::vector<ErrorSample>> measured[std::size(Stencil::kOrders)][kRungs];
  double worst = std::exp(-kLongestRadius * kLongestRadius / 2) * 1e3;
  for (const ErrorSample& sample : measured[index_of(order)][rung].get(
           [&] { return measure_errors(order, resolution_of(rung)); })) {
    const double error =
        kMarginBetweenOffsets * (slopes ? sample.either_error : sample.value_error);
    const double excess = error - relative * sample.exact;
    if (excess > worst) [[unlikely]] {
      worst = excess;
    }
  }
  return worst;
}

}  // namespace

const SplinePieces& spline_pieces(int order) {
  static Lazy<SplinePieces> pieces[std::size(Stencil::kOrders)];
  return pieces[index_of(order)].get([&] { return make_pieces(order); });
}

std::vector<double> Stencil::taps() const {
  return deconvolved_gaussian(order, cells_per_bandwidth, radius * cells_per_bandwidth + 1);
}

std::optional<Stencil> find_stencil(int order, bool slopes, double relative, double absolute) {
  // Half of the absolute error goes to the splines, and half to cutting the filter off.
  int low = 0, high = kRungs;
  while (low < high) {
    const int rung = low + (high - low) / 3;  // coarse rungs are likelier, and quicker to measure
    if (absolute_error(order, rung, slopes, relative) <= absolute / 2) {
      high = rung;
    } else {
      low = rung + 1;
    }
  }
  if (high == kRungs) return {};
  const double resolution = resolution_of(high);
  const double steepest = slopes ? std::max(resolution, kLongestRadius) : 1;
  const double radius = std::sqrt(std::max(16.0, 2 * std::log(2 * steepest / absolute)));
  return Stencil{order, resolution, radius, relative, absolute};
}

}  // namespace votefield
