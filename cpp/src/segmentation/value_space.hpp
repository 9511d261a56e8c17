#pragma once

#include <vector>

#include "image/pixels.hpp"

namespace votefield {

/// The space in which values are compared: Lab for colour, and with the range bandwidth as its
/// unit.
class ValueSpace {
 public:
  /// `ranges` and `bandwidths` have one entry for colour, and otherwise one a band.
  ValueSpace(const Pixels& pixels, std::vector<Interval> ranges,
             const std::vector<double>& bandwidths, double chroma_weight);

  /// From the image's values to this space. The arrays lie kRunLength apart, and NaN stays.
  void encode(const double* rows, std::size_t count, float* encoded) const;
  /// The way back; it overwrites `encoded`.
  void decode(float* encoded, std::size_t count, double* rows) const;

  /// The unit vector along which values get lighter.
  std::vector<float> lightness() const;
  /// No encoded value of the ranges is larger than this in size.
  float reach() const { return reach_; }

 private:
  const Pixels& pixels_;
  std::vector<Interval> ranges_;
  std::vector<double> units_;  // for each compared channel
  float reach_ = 0;
};

}  // namespace votefield
