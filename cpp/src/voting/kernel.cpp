#include "voting/kernel.hpp"

#include <algorithm>
#include <array>
#include <numbers>

#include "base/require.hpp"

namespace votefield {
namespace {

using std::numbers::pi;

constexpr std::array<std::string_view, 7> kNames = {
    "gaussian", "epanechnikov", "biweight", "tophat", "linear", "cosine", "exponential"};

// ln Gamma(twice / 2). std::lgamma writes a global, so threads cannot share it.
double log_gamma_of_half(std::size_t twice) {
  double result = twice % 2 ? std::log(pi) / 2 : 0;
  for (std::size_t k = 2 - twice % 2; k < twice; k += 2) result += std::log(k / 2.0);
  return result;
}

// ln of the integral of k(r) r^(power - 1) over r > 0.
double log_radial_moment(Kernel kernel, std::size_t power) {
  const double p = power;
  switch (kernel) {
    case Kernel::gaussian:
      return (p / 2 - 1) * std::numbers::ln2 + log_gamma_of_half(power);
    case Kernel::epanechnikov:
      return std::log(2 / (p * (p + 2)));
    case Kernel::biweight:
      return std::log(8 / (p * (p + 2) * (p + 4)));
    case Kernel::tophat:
      return -std::log(p);
    case Kernel::linear:
      return -std::log(p * (p + 1));
    case Kernel::cosine: {
      // The series of sin(pi (1 - r) / 2), integrated term by term.
      double sum = 0, term = pi / 2 / (p * (p + 1));
      for (int j = 2; j < 30; j += 2) {
        sum += term;
        term *= -pi * pi / 4 / ((p + j) * (p + j + 1));
      }
      return std::log(sum);
    }
    case Kernel::exponential:
      return log_gamma_of_half(2 * power);
  }
  refuse("kernel is not a Kernel.");
}

}  // namespace

Kernel kernel_named(std::string_view name) {
  const auto found = std::find(kNames.begin(), kNames.end(), name);
  require(found != kNames.end(), "kernel '", name,
          "' is unknown. Use gaussian, epanechnikov, biweight, tophat, linear, cosine or "
          "exponential.");
  return static_cast<Kernel>(found - kNames.begin());
}

const char* kernel_name(Kernel kernel) { return kNames.at(static_cast<int>(kernel)).data(); }

void require_mean_shift_kernel(Kernel kernel) {
  require(kernel != Kernel::tophat && kernel != Kernel::linear && kernel != Kernel::exponential,
          "kernel '", kernel_name(kernel),
          "' has no usable gradient, so mean shift cannot follow it. Use gaussian, epanechnikov "
          "(the flat window), biweight or cosine.");
}

double log_volume(Kernel kernel, std::size_t dim) {
  const double log_sphere = std::numbers::ln2 + dim * std::log(pi) / 2 - log_gamma_of_half(dim);
  return log_sphere + log_radial_moment(kernel, dim);
}

double axis_variance(Kernel kernel, std::size_t dim) {
  if (kernel == Kernel::gaussian) return 1;
  return std::exp(log_radial_moment(kernel, dim + 2) - log_radial_moment(kernel, dim)) / dim;
}

}  // namespace votefield
