#pragma once

#include <cstddef>

#include "segmentation/pixel_kernels.hpp"

namespace votefield {

/// Mean shift through the fixed pixels of an image whose values are in range bandwidths.
struct Window {
  static constexpr std::size_t kFewChannels = 8;

  Rows image;  ///< each array ends in kVectorSlack NaNs
  /// With more than kFewChannels: the image again, pixel by pixel, padded with zeros to whole
  /// vectors.
  const float* pixels;
  std::size_t pixel_stride;
  std::ptrdiff_t shape[3];
  float inverse_bandwidths[3];
  /// Pixels vote only within this squared distance, in bandwidths.
  float squared_edge;
  /// That distance along each axis in pixels, but at most the image's size.
  float radii[3];
  bool gaussian;
  std::size_t max_steps;
  /// A squared step, in bandwidths, after which a pixel stays.
  float squared_rest;
  /// In a crop of a larger image: the places between which a window misses none of its pixels.
  bool cropped;
  double lowest[3], highest[3];
};

struct WindowKernels {
  /// Follows the paths of `count` pixels of a row, from `at` on. `paths` gets arrays kRunLength
  /// apart: three of how far each pixel moved, then one a channel of the value that it reached.
  /// At most kFewChannels. Both return whether a path strayed from where a crop can follow it.
  bool (*climb)(const Window& window, const std::size_t* at, std::size_t count, float* paths);

  /// For more channels: follows the path of the one pixel `along` columns after `at`. `moved`
  /// starts as three zeros, and `value` as the pixel. It and `scratch` hold pixel_stride floats.
  bool (*climb_spectrum)(const Window& window, const std::size_t* at, std::size_t along,
                         float* moved, float* value, float* scratch);
};
VOTEFIELD_DISPATCH(WindowKernels, window_kernels)

}  // namespace votefield
