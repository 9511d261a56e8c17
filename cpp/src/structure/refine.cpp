#include "structure/refine.hpp"

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"

// Received tensors do not vote as they are. Each pass would multiply them by the local density,
// until the densest curve drowned all that cross it, and the one normal that crossing curves share
// would spread along both and turn them into a surface. So the first pass fixes a point's strength,
// and its tensor is pushed towards the structure that it is most like.

namespace votefield {
namespace {

using std::size_t;

// Sets the saliencies from ball votes, and returns their sum. `rows` points share the place.
double orient_ball(const TensorTile& tile, size_t i, double weight, size_t rows, Voter voter) {
  const size_t dim = tile.dim();
  // 1 if the neighbours fill just the directions after k, evenly. What is left of 1 is clutter.
  const auto likeness = [&](size_t k) {
    return (dim - 1 - k) *
           (share_of_neighbours(tile, i, k + 1, weight) - share_of_neighbours(tile, i, k, weight));
  };
  double sum = 0, squares = 0;
  for (size_t k = 0; k + 1 < dim; ++k) {
    sum += likeness(k);
    squares += likeness(k) * likeness(k);
  }
  if (sum <= 0) return 0;
  // A higher power of `sum`, or a lower one of `weight`, gives better normals in clutter, but
  // silences the points around a junction.
  const double strength = rows * sum * std::sqrt(std::sqrt(sum) * weight);
  for (size_t k = 0; k + 1 < dim; ++k) {
    voter.saliency(k) = strength * likeness(k) * likeness(k) / squares;
  }
  return strength;
}

// Sets the saliencies from oriented votes, whose eigenvalues are rounded towards 0 or the largest.
void reorient(const TensorTile& tile, size_t i, double strength, Voter voter) {
  constexpr double kTangent = 0.2, kNormal = 0.5;
  const double largest = tile.value(i, 0);
  if (largest <= 0) return;
  const auto rounded = [&](size_t k) {
    return std::clamp((tile.value(i, k) / largest - kTangent) / (kNormal - kTangent), 0.0, 1.0);
  };
  for (size_t k = 0; k + 1 < tile.dim(); ++k) {
    voter.saliency(k) = strength * (rounded(k) - rounded(k + 1));
  }
}

// No vote is cast at a voter's own place, but its own normals are evidence too.
void add_own_tensors(const TensorVoters& voters, Slots slots, TensorTile& tile) {
  std::vector<float> own;
  for (size_t i = 0; i < slots.size(); ++i) {
    own.assign(packed_size(tile.dim()), 0);
    voters.add_own_tensors(slots[i], own.data());
    for (size_t c = 0; c < own.size(); ++c) tile.columns()[c * TensorTile::kSize + i] += own[c];
    if (tile.dim() > kSlowDim) checkpoint();
  }
}

}  // namespace

double share_of_neighbours(const TensorTile& tile, size_t i, size_t k, double weight) {
  return weight > 0 ? ((tile.dim() + 1) - (tile.dim() + 2) * tile.value(i, k) / weight) / 2 : 0;
}

TensorVoters refine(const TensorVoters& voters, std::vector<double>& strengths,
                    const Receive& observe) {
  const Sites& sites = voters.sites();
  const size_t dim = sites.tree.dim();
  const bool first = strengths.empty();
  strengths.resize(sites.tree.size());
  TensorVoters next = TensorVoters::by_slot(sites, dim - 1);
  collect_at(sites.tree, voters, [&](const Collector& from, TensorTile& tile, Slots slots) {
    if (!voters.are_balls()) add_own_tensors(voters, slots, tile);
    tile.decompose();
    if (observe) observe(from, tile, slots);
    for (size_t i = 0; i < slots.size(); ++i) {
      const size_t rows = sites.rows(slots[i]).size();
      const Voter voter = next[slots[i]];
      voter.set_rank(dim - 1);
      for (size_t k = 0; k + 1 < dim; ++k) {
        for (size_t a = 0; a < dim; ++a) voter.normal(k)[a] = tile.direction(i, k, a);
      }
      double& strength = strengths[slots[i]];
      if (voters.are_balls()) {
        strength = orient_ball(tile, i, from.weight(i), rows, voter);
        continue;
      }
      if (first) strength = rows * std::sqrt(tile.value(i, 0));
      reorient(tile, i, strength, voter);
    }
  });
  return next;
}

}  // namespace votefield
