#pragma once

#include <optional>
#include <span>
#include <vector>

#include "voting/patch.hpp"
#include "voting/tile_scan.hpp"

namespace votefield {

Region region_of(const Box& box);

inline bool contains(const Region& region, const double* point, std::size_t dim) {
  bool inside = true;
  for (std::size_t k = 0; k < dim; ++k)
    inside &= (point[k] >= region.low[k]) & (point[k] <= region.high[k]);
  return inside;
}

/// The cost model: decides where spline grids are cheaper than direct sums. It knows sizes and
/// positions only, so its choice does not depend on the machine or the number of threads.
class Planner {
 public:
  struct Outlook {
    /// The grid is to answer sums down to this many voters of average weight.
    double faintest;
    /// Times that each query will come again, a little moved.
    double visits = 1;
    /// Makes its relative error this many times smaller than usual.
    double sharpening = 1;
  };

  /// Whether a grid could serve this request, and might pay for so many queries.
  static bool worth_planning(const Voters& voters, const Request& request, double queries);

  /// Nanoseconds to build a tree.
  static double sort_cost(double points) { return 14 * points; }

  Planner(const Voters& voters, const Request& request, Outlook outlook);

  /// The cheapest patch for `queries` queries in a region, given the voters' box and how many are
  /// near. `in_order` says that both are sorted, so that a large grid stays in the cache.
  std::optional<PatchPlan> price(Region region, double queries, const Region& voter_box,
                                 double near_voters, bool in_order) const;

  /// One patch for all queries, if it costs no more than sorting the points would.
  std::optional<PatchPlan> single_patch(const Region& region, double count) const;

  /// When the voters are the queries: one such patch for all but a few far ones.
  std::optional<PatchPlan> core_patch() const;

  struct Placement {
    PatchPlan plan;
    Range slots;
  };
  /// Patches for those subtrees of `queries` whose slots not yet `done` are served best by one.
  std::vector<Placement> place(const Tree& queries, std::span<const char> done) const;

  /// Nanoseconds for direct sums at `queries` queries spread over a region with so many voters
  /// near.
  double tile_cost(const Region& region, double queries, double near_voters) const;

  Region widened(Region region, double bandwidths) const;

 private:
  double place_below(const Tree& queries, std::span<const std::uint32_t> pending_before,
                     std::uint32_t node, std::vector<Placement>& placements) const;

  const Voters& voters_;
  const Request& request_;
  Outlook outlook_;
  std::vector<Stencil> stencils_;
  double longest_radius_ = 0;
};

/// All the voters as they were given, or those in tree order that may lie in a region.
VoterRows all_rows(const Voters& voters, const Request& request);
VoterRows rows_in(const SortedVotes& votes, const Region& region);

}  // namespace votefield
