#pragma once

#include <vector>

#include "modes/survey.hpp"
#include "votefield/mean_shift.hpp"

namespace votefield {

/// A mode other than the densest.
struct Split {
  double prominence, depth;

  /// The effective number of points that vote at the mode.
  double voters() const;
};

/// Most prominent first.
std::vector<Split> ranked_splits(const ModeTree& tree);

/// The modes of a survey at one Gaussian bandwidth.
struct Rung {
  double width;
  std::vector<Split> splits;
  /// That of the first split.
  std::vector<double> saddle;
};

/// Rungs of rising width, from the survey's finest until one mode is left.
std::vector<Rung> climb_ladder(const Survey& survey);

}  // namespace votefield
