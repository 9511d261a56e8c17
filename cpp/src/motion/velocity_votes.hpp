#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "votefield/matching.hpp"

namespace votefield::flow {

/// Scalar votes in (x, y, vx, vy) at one place: the density over velocity of the peaks of the
/// windows around it. Votes are spread over whole velocities and read back, both linearly.
class VelocityVotes {
 public:
  /// `search` is the one that gave the matches.
  VelocityVotes(const Matches& matches, const std::array<std::int64_t, 2>& search)
      : matches_(matches),
        stride_(2 * search[1] + 4),
        zero_((search[0] + 1) * stride_ + search[1] + 1),
        cells_((2 * search[0] + 4) * stride_) {}

  /// Each of the window's peaks votes with `weight(score)`. The opposite weight takes it back.
  template <class Weight>
  void cast(std::size_t window, const Weight& weight) {
    for (std::size_t peak = window * matches_.peaks, end = peak + matches_.peaks;
         peak < end && !std::isnan(matches_.scores[peak]); ++peak) {
      const double vote = weight(matches_.scores[peak]);
      for_cells(peak, [&](std::ptrdiff_t cell, double share) { cells_[cell] += vote * share; });
    }
  }

  /// The votes at one of all the peaks, which must not be missing.
  double at(std::size_t peak) const {
    double sum = 0;
    for_cells(peak, [&](std::ptrdiff_t cell, double share) { sum += cells_[cell] * share; });
    return sum;
  }

  /// The window's peak that has the most votes, among those that score over `least`; the best
  /// scoring one of equals. -1 if there is none.
  std::ptrdiff_t densest(std::size_t window, float least) const {
    std::ptrdiff_t best = -1;
    double most = -1;
    for (std::size_t peak = window * matches_.peaks, end = peak + matches_.peaks;
         peak < end && matches_.scores[peak] > least; ++peak) {
      if (const double votes = at(peak); votes > most) {
        most = votes;
        best = static_cast<std::ptrdiff_t>(peak);
      }
    }
    return best;
  }

 private:
  // Shares are multiples of a power of two, so that whole votes are taken back exactly.
  template <class Visit>
  void for_cells(std::size_t peak, const Visit& visit) const {
    constexpr int kBits = 6, kSteps = 1 << kBits;
    const auto x = static_cast<std::ptrdiff_t>(matches_.displacements[2 * peak] * kSteps);
    const auto y = static_cast<std::ptrdiff_t>(matches_.displacements[2 * peak + 1] * kSteps);
    const double right = static_cast<double>(x & (kSteps - 1)) / kSteps;
    const double down = static_cast<double>(y & (kSteps - 1)) / kSteps;
    const std::ptrdiff_t cell = zero_ + (y >> kBits) * stride_ + (x >> kBits);
    visit(cell, (1 - down) * (1 - right));
    visit(cell + 1, (1 - down) * right);
    visit(cell + stride_, down * (1 - right));
    visit(cell + stride_ + 1, down * right);
  }

  const Matches& matches_;
  const std::ptrdiff_t stride_, zero_;
  std::vector<double> cells_;
};

}  // namespace votefield::flow
