#pragma once

#include <limits>
#include <vector>

#include "base/memory.hpp"
#include "image/lattice.hpp"
#include "segmentation/pixel_kernels.hpp"

namespace votefield {

inline constexpr float kAbsent = std::numeric_limits<float>::quiet_NaN();

/// An image with one array a channel. Absent pixels are NaN in all of them.
class Planes {
 public:
  Planes() = default;
  Planes(const Lattice& on, std::size_t channel_count)
      : lattice(on),
        channels(channel_count),
        // An odd number of cache lines keeps the channels of a pixel out of each other's way.
        stride(((ceil_div(on.size(), kVectorSlack) + 1) | 1) * kVectorSlack),
        values_(stride * channels) {
    for (std::size_t c = 0; c < channels; ++c) {
      std::fill((*this)[c] + on.size(), (*this)[c] + stride, kAbsent);
    }
  }

  float* operator[](std::size_t channel) const { return values_.data() + channel * stride; }
  Rows rows_at(std::size_t pixel) const { return {values_.data() + pixel, stride, channels}; }

  /// Fills a run of pixels from arrays that lie kRunLength apart.
  void write(const Run& run, const float* rows) const {
    for (std::size_t c = 0; c < channels; ++c) {
      std::copy_n(rows + c * kRunLength, run.count, (*this)[c] + run.first);
    }
  }

  Lattice lattice{};
  std::size_t channels = 0;
  std::size_t stride = 0;

 private:
  Buffer<float> values_;
};

/// Up to `count` numbers below `size`, one from each of as many equal stretches, in order.
std::vector<std::size_t> sample_ranks(std::size_t size, std::size_t count);

/// Up to `count` present pixels, one from each of as many equal stretches, in order.
std::vector<std::size_t> sample_pixels(const Planes& planes, std::size_t count);

}  // namespace votefield
