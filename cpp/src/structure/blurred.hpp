#pragma once

#include "base/memory.hpp"
#include "image/pixels.hpp"

namespace votefield {

/// A one-channel image under a Gaussian blur. Each value is a weighted mean of the pixels that are
/// present, so that neither borders nor holes look like features.
class Blurred {
 public:
  /// `widths` are the standard deviations, in pixels. They include the blur that the image has
  /// `already`.
  Blurred(const Pixels& pixels, const PerAxis<double>& widths, const PerAxis<double>& already = {});

  /// NaN where no present pixel is in reach.
  const double* at(const PerAxis<std::size_t>& position) const { return &values_[index(position)]; }

  const PerAxis<double> sigma;
  const PerAxis<std::size_t> shape;
  const PerAxis<std::size_t> strides;

 private:
  std::size_t index(const PerAxis<std::size_t>& position) const {
    return position[0] * strides[0] + position[1] * strides[1] + position[2];
  }
  Buffer<double> values_;
};

}  // namespace votefield
