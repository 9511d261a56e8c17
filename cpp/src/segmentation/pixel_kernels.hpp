#pragma once

#include <cstddef>

#include "base/isa.hpp"
#include "image/run_length.hpp"

// These work on whole vectors, so they read and write up to kVectorSlack values past `count`.

namespace votefield {

/// Pixels with one array a channel, `stride` apart.
struct Rows {
  const float* data;
  std::size_t stride, channels;
};

/// A link between modes d range bandwidths apart has the level kLevelsPerLog ln(1 + kLinkGain d).
inline constexpr float kLevelsPerLog = 32, kLinkGain = 9;

/// Texture is measured on tiles. Their lightness has a margin, which is NaN where there is no
/// pixel.
struct TextureTile {
  static constexpr std::size_t kRows = 32, kColumns = 128, kMargin = 3;
  static constexpr std::size_t kStride = kColumns + 2 * kVectorSlack;
  static constexpr std::size_t kFeatures = 4;

  float lightness[kRows + 2 * kMargin][kStride];
  /// Over 5 x 5 pixels: the log of the mean gradient, the log of the share of fine detail, and the
  /// two components of the mean orientation.
  float features[kFeatures][kRows][kColumns];
};

struct PixelKernels {
  /// Three arrays kRunLength apart, in place: sRGB from 0 to 1 becomes CIE Lab (D65), and back.
  void (*rgb_to_lab)(float* rows, std::size_t count);
  void (*lab_to_rgb)(float* rows, std::size_t count);

  /// Levels from 0 to 254, or 255 where either pixel is absent.
  void (*link_levels)(Rows first, Rows second, std::size_t count, float* levels);

  /// Scores each pixel's candidate by the distance of their values times `spread + base_spread`.
  /// Where that is below `best` it replaces it, and `choice` becomes `name`.
  void (*keep_better)(Rows pixels, Rows candidates, const float* spread, float base_spread,
                      float name, std::size_t count, float* best, float* choice);

  /// sums = the weighted sum of the channels, each first clamped to `low` and `high`.
  void (*project)(Rows pixels, const float* weights, float low, float high, std::size_t count,
                  float* sums);

  /// The number of each pixel's nearest centre. Centres are row-major. The
  /// pixels' arrays must reach to a multiple of 4 kVectorSlack.
  void (*nearest_centre)(Rows pixels, const float* centres, std::size_t centre_count,
                         std::size_t count, float* nearest);

  void (*texture)(TextureTile& tile, std::size_t rows, std::size_t columns);
};
VOTEFIELD_DISPATCH(PixelKernels, pixel_kernels)

}  // namespace votefield
