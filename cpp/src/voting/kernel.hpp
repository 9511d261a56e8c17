#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "votefield/kernel.hpp"

// Distances are in bandwidths, and `u` is always a squared distance.

namespace votefield {

const char* kernel_name(Kernel kernel);

constexpr bool has_finite_support(Kernel kernel) {
  return kernel != Kernel::gaussian && kernel != Kernel::exponential;
}

/// Then a group of voters wholly inside the support votes as one, at its centroid.
constexpr bool is_linear_in_u(Kernel kernel) {
  return kernel == Kernel::tophat || kernel == Kernel::epanechnikov;
}

/// Refuses kernels whose g = -k' is zero or unbounded.
void require_mean_shift_kernel(Kernel kernel);

/// ln of the profile's integral over all of space.
double log_volume(Kernel kernel, std::size_t dim);

/// Variance of the normalised kernel along any one axis.
double axis_variance(Kernel kernel, std::size_t dim);

/// ln(exp(a) + exp(b)).
inline double log_add(double a, double b) {
  const double high = std::max(a, b), low = std::min(a, b);
  return std::isinf(low) ? high : high + std::log1p(std::exp(low - high));
}

/// -ln k(u), for kernels of infinite support.
inline double decay_at(Kernel kernel, double u) {
  return kernel == Kernel::gaussian ? u / 2 : std::sqrt(u);
}

/// The inverse of decay_at.
inline double squared_distance_at(Kernel kernel, double decay) {
  return kernel == Kernel::gaussian ? 2 * decay : decay * decay;
}

/// The u within which votes count: the support, or else that at `decay`.
inline double squared_reach(Kernel kernel, double decay) {
  return has_finite_support(kernel) ? 1 : squared_distance_at(kernel, decay);
}

}  // namespace votefield
