#include "blobs/dictionary.hpp"

#include <algorithm>
#include <numeric>

namespace votefield::blobs {
namespace {

double dot(const double* a, const double* b, size_t count) {
  return std::transform_reduce(a, a + count, b, 0.0);
}

// For each distance between the centres, on an endless axis.
std::vector<double> overlaps_of(const Taps& a, const Taps& b, size_t extent) {
  const size_t touching = radius_of(a) + radius_of(b);
  std::vector<double> overlaps(std::min(extent, touching + 1));
  for (size_t distance = 0; distance < overlaps.size(); ++distance) {
    checkpoint();
    const size_t past = touching + 1 - distance;  // from b's first tap to a's last
    const size_t in_a = a.size() - std::min(past, a.size()), in_b = past - std::min(past, a.size());
    overlaps[distance] = dot(&a[in_a], &b[in_b], std::min(a.size() - in_a, b.size() - in_b));
  }
  return overlaps;
}

}  // namespace

Dictionary::Dictionary(const Layout& image, const std::vector<Triple<double>>& scales, double tail)
    : layout(image), sigmas(scales), first_axis_(3 - image.shape.size()) {
  for (const Triple<double>& sigma : sigmas) {
    double& peak = peaks_.emplace_back(1);
    for (Taps& taps : taps_.emplace_back(blob_taps(sigma, layout, tail))) {
      const double norm = std::sqrt(dot(taps.data(), taps.data(), taps.size()));
      for (double& tap : taps) tap /= norm;
      peak /= norm;
    }
  }
  for (const Triple<Taps>& a : taps_) {
    for (const Triple<Taps>& b : taps_) {
      auto& tables = overlaps_.emplace_back();
      for (size_t k = 0; k < 3; ++k) tables[k] = overlaps_of(a[k], b[k], layout.extent[k]);
    }
  }
}

double Dictionary::outside(size_t axis, const Atom& a, size_t scale, size_t at) const {
  const Taps &own = taps(a.scale, axis), &other = taps(scale, axis);
  // The taps are symmetric, so both borders are alike: each blob has so many pixels before it.
  const auto beyond = [&](size_t own_gap, size_t other_gap) {
    if (own_gap >= radius_of(own) || other_gap >= radius_of(other)) return 0.0;
    return dot(&own[radius_of(own) + own_gap + 1], &other[radius_of(other) + other_gap + 1],
               std::min(radius_of(own) - own_gap, radius_of(other) - other_gap));
  };
  const size_t last = layout.extent[axis] - 1;
  return beyond(a.at[axis], at) + beyond(last - a.at[axis], last - at);
}

}  // namespace votefield::blobs
