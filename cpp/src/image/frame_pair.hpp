#pragma once

#include "image/pixels.hpp"

namespace votefield {

/// Two checked images of one shape, with as many channels to compare.
struct FramePair {
  FramePair(const ImageView& first_image, const ImageView& second_image);

  std::size_t rows() const { return first.lattice.shape[1]; }
  std::size_t columns() const { return first.lattice.shape[2]; }
  std::size_t channels() const { return first.compared_channels; }

  Pixels first, second;
};

}  // namespace votefield
