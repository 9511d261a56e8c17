#pragma once

#include <vector>

#include "structure/blurred.hpp"
#include "votefield/structure.hpp"

namespace votefield {

/// A small piece of a ridge or an edge. Its vectors have as many entries as the image has axes.
struct Piece {
  /// In pixels, and not rounded to them.
  double position[3];
  /// Its normals, then its tangents, in the space where the bandwidth is round.
  float directions[3][3];
  std::uint32_t rank;  ///< how many are normals
  float contrast;
  /// Its length or area, in a unit that makes the votes of a long, flat feature sum to 1.
  float extent;
};

/// The contrast that few features of the image's noise reach.
double noise_threshold(const Pixels& pixels, const Blurred& image);

struct Features {
  Feature kind;  ///< never `ridges`
  std::vector<Piece> pieces;
};

/// The crests of ridges or edges: one piece for each row or column that crosses them, or for every
/// few where the bandwidth is large.
Features find_features(const Pixels& pixels, const Blurred& image, const PerAxis<double>& bandwidth,
                       Feature wanted, double threshold);

}  // namespace votefield
