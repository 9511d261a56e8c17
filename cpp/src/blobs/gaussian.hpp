#pragma once

#include <cmath>
#include <vector>

#include "blobs/layout.hpp"

namespace votefield::blobs {

/// Close blobs get huge weights that cancel, so a sum keeps their tails down to rounding.
constexpr double kExactTail = 1e-16;

/// A symmetric filter: 2 radius + 1 values.
using Taps = std::vector<double>;

inline size_t radius_of(const Taps& taps) { return taps.size() / 2; }

/// A blob along one axis (eq. 11).
inline double gaussian(double distance, double sigma) {
  const double z = distance / sigma;
  return std::exp(-z * z / 2);
}

/// The distance at which a blob has fallen to `tail`.
inline double reach(double sigma, double tail) { return sigma * std::sqrt(-2 * std::log(tail)); }

/// A blob's values of at least `tail`, as far as they can matter on an axis of this extent.
inline Taps blob_taps(double sigma, size_t extent, double tail) {
  const auto radius = static_cast<size_t>(std::min<double>(reach(sigma, tail), extent - 1));
  Taps taps(2 * radius + 1);
  for (size_t i = 0; i <= radius; ++i) taps[radius - i] = taps[radius + i] = gaussian(i, sigma);
  return taps;
}

inline Triple<Taps> blob_taps(const Triple<double>& sigma, const Layout& layout, double tail) {
  Triple<Taps> taps;
  for (size_t k = 0; k < 3; ++k) taps[k] = blob_taps(sigma[k], layout.extent[k], tail);
  return taps;
}

}  // namespace votefield::blobs
