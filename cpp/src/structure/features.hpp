#pragma once

#include <array>
#include <vector>

#include "structure/blurred.hpp"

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

enum class Crest {
  edge,
  ridge,
  two_sided_ridge,  ///< which must fall on both sides, unlike the shoulder of a step
};

/// Edges or bright ridges, then dark ridges.
using Crests = std::array<std::vector<Piece>, 2>;

/// The pixels from one piece to the next, along an axis of this bandwidth.
std::size_t piece_spacing(double bandwidth);

/// One piece for each row or column that crosses a crest, or for every few where the bandwidth is
/// large.
Crests find_crests(const Pixels& pixels, const Blurred& image, const PerAxis<double>& bandwidth,
                   Crest kind, double threshold);

}  // namespace votefield
