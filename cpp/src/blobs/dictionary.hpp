#pragma once

#include <vector>

#include "blobs/gaussian.hpp"

namespace votefield::blobs {

/// A blob of a Dictionary.
struct Atom {
  size_t scale;
  Triple<size_t> at;

  auto operator<=>(const Atom&) const = default;
};

/// A blob of each sigma at every pixel, scaled to a norm of 1 where the borders do not cut it.
class Dictionary {
 public:
  Dictionary(const Layout& image, const std::vector<Triple<double>>& scales, double tail);

  const Layout& layout;
  const std::vector<Triple<double>> sigmas;

  size_t scales() const { return sigmas.size(); }
  const Taps& taps(size_t scale, size_t axis) const { return taps_[scale][axis]; }
  size_t radius(size_t scale, size_t axis) const { return radius_of(taps(scale, axis)); }
  /// An atom's value at its centre.
  double peak(size_t scale) const { return peaks_[scale]; }

  /// The inner product over the image.
  double overlap(const Atom& a, const Atom& b) const {
    double product = 1;
    for (size_t k = first_axis_; k < 3; ++k) product *= overlap(k, a, b.scale, b.at[k]);
    return product;
  }

  /// Its factor for one axis.
  double overlap(size_t axis, const Atom& a, size_t scale, size_t at) const {
    const size_t distance = std::max(a.at[axis], at) - std::min(a.at[axis], at);
    const std::vector<double>& whole = overlaps_[a.scale * scales() + scale][axis];
    if (distance >= whole.size()) return 0;
    const size_t own = radius(a.scale, axis), other = radius(scale, axis);
    const size_t extent = layout.extent[axis];
    const bool cut =
        (a.at[axis] < own && at < other) || (a.at[axis] + own >= extent && at + other >= extent);
    return whole[distance] - (cut ? outside(axis, a, scale, at) : 0);
  }

 private:
  double outside(size_t axis, const Atom& a, size_t scale, size_t at) const;

  size_t first_axis_;
  std::vector<Triple<Taps>> taps_;
  std::vector<double> peaks_;
  std::vector<Triple<std::vector<double>>> overlaps_;  // by pair of scales, axis and distance
};

}  // namespace votefield::blobs
