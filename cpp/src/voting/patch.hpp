#pragma once

#include <span>
#include <vector>

#include "base/memory.hpp"
#include "voting/request.hpp"
#include "voting/spline_kernels.hpp"
#include "voting/stencil.hpp"
#include "voting/voters.hpp"

namespace votefield {

/// Where a spline grid goes, and what it is thought to cost.
struct PatchPlan {
  /// Where it answers, and where the voters that matter there lie.
  Region queries, voters;
  Stencil stencil;
  /// Nanoseconds of one core, for building it and for the queries foreseen.
  double cost = 0;

  /// Cells along an axis, for one channel. It may be far too many for an integer.
  double cells(std::span<const double> scale, std::size_t axis) const;
  double cells(std::span<const double> scale) const;
};

/// Voters to spread: `ranges` of rows that hold all those in the plan's region.
struct VoterRows {
  Strided points, values;
  std::vector<Range> ranges;
};

/// The Gaussian field over one region, on a spline grid. It answers only those queries for which
/// its error bound meets the request.
class Patch {
 public:
  /// The share of rtol that each addition to a cell is charged.
  static constexpr double kRoundingPerVote = 4e-16;

  Patch(const PatchPlan& plan, const Voters& voters, const Request& request, const VoterRows& rows);
  /// From the sum of the grid() of patches that had this plan.
  Patch(const PatchPlan& plan, const Voters& voters, std::span<const double> grid);

  /// Errors of the stencil that a request needs if sums of at least `least_share` of the total
  /// weight are to pass.
  struct Tolerance {
    double relative, absolute;
  };
  static Tolerance tolerance_for(const Request& request, std::size_t dim, double least_share);

  const Region& region() const { return region_; }
  std::span<const double> grid() const { return {grids_[0].data(), cells_}; }
  std::size_t cells() const { return grids_.size() * cells_; }

  /// For each of `rows` that it can answer and that is not yet `done`: writes the results to that
  /// row of `out` and marks it done.
  void answer(const Request& request, Strided queries, Range rows, char* done, double* out) const;

  /// The first channel at points that differ only in their last coordinate, with no check of the
  /// error. Entries of `out` outside the region are left alone. `point` gives the other
  /// coordinates.
  void along_line(const double* point, std::span<const double> last, double* out,
                  std::vector<double>& scratch) const;

  /// The least sum whose error is within rtol, for a gauge of this total.
  double least_sum(const Request& request, double total) const;

 private:
  Patch(const PatchPlan& plan, const Voters& voters);
  void spread_in_rounds(const Region& voters, const VoterRows& rows, std::size_t channel,
                        double rtol);
  void spread(const Region& voters, const VoterRows& rows, std::size_t channel, double* grid);
  bool gradient_passes(const Request& request, const double* channels) const;

  Region region_;
  Stencil stencil_;
  SplineLayout layout_;
  /// From slopes per cell to slopes per bandwidth; zero along an axis on which all points agree.
  double slope_factors_[kMaxGridDim];
  double farthest_voter_;
  std::size_t cells_ = 1;
  std::vector<Buffer<double>> grids_;
};

}  // namespace votefield
