#pragma once

#include <vector>

#include "modes/survey.hpp"
#include "votefield/mean_shift.hpp"

namespace votefield {

/// A mode other than the densest.
struct Split {
  /// In units of the survey's own noise.
  double prominence;
  double depth;
  /// The effective number of points that vote at the mode. Repeats of a point count as one.
  double voters;
  /// The share of the smaller side's ties to its neighbours that the split cuts.
  double leak;
  /// The share of all points on the smaller side, and of all pairs that the split parts.
  double share, parted;

  /// One or two stray points are no cluster, however far from the rest.
  bool is_stray() const { return voters < 2.5; }
};

/// The modes of a survey at one Gaussian bandwidth.
struct Rung {
  double width;
  /// Most prominent first.
  std::vector<Split> splits;
  /// That of the first split.
  std::vector<double> saddle;
};

/// Rungs of rising width, from `narrowest` or the survey's finest, until one mode is left or
/// `widest` is passed.
std::vector<Rung> climb_ladder(const Survey& survey, double narrowest, double widest);

}  // namespace votefield
