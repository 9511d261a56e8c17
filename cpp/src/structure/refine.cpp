#include "structure/refine.hpp"

#include <algorithm>

// Received tensors do not vote as they are. Each pass would multiply them by the local density,
// until the densest curve drowned all that cross it, and the one normal that crossing curves share
// would spread along both and turn them into a surface. So a point's strength is about one over the
// weight of its neighbours, and its tensor is pushed towards the structure that it is most like.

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
  if (squares == 0) return 0;
  // With few neighbours, lining up is chance.
  const double strength = sum * sum * rows * weight / ((weight + rows) * (weight + rows));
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
void add_own_tensors(const TensorVoters& voters, size_t slot, TensorTile& tile, size_t i) {
  const size_t dim = tile.dim();
  const float* record = voters.first_record(slot);
  for (bool more = true; more; record += voters.record_size()) {
    float eigenvalue = 0;
    for (auto k = static_cast<size_t>(record[VoterRecord::kRank]); k-- > 0;) {
      const float *saliency = record + VoterRecord::size(dim, k), *normal = saliency + 1;
      eigenvalue += *saliency;
      for (size_t a = 0; a < dim; ++a) {
        for (size_t b = a; b < dim; ++b) tile.entry(i, a, b) += eigenvalue * normal[a] * normal[b];
      }
    }
    more = record[VoterRecord::kMore] != 0;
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
    for (size_t i = 0; !voters.are_balls() && i < slots.size(); ++i) {
      add_own_tensors(voters, slots[i], tile, i);
    }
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
      if (first) strength = rows / tile.value(i, 0);
      reorient(tile, i, strength, voter);
    }
  });
  return next;
}

}  // namespace votefield
