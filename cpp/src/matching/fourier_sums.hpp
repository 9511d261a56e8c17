#pragma once

#include "matching/fourier_kernels.hpp"
#include "matching/products.hpp"

namespace votefield::matching {

/// The smallest transform that holds so many pixels.
Pair transform_size(const Pair& pixels);

/// Sums the products of one window by Fourier transforms. With z = first + i (second, reversed),
/// their convolution is half the imaginary part of z * z, so one transform each way is enough.
class FourierSums {
 public:
  void correlate(const Correlation& job, const SurfaceVisitor& visit);

 private:
  void resize(const Pair& size);

  Pair size_{};
  std::array<std::vector<double>, 2> roots_;
  Scratch<double> arrays_, scratch_, surfaces_;
};

}  // namespace votefield::matching
