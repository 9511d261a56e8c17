#pragma once

#include <cstdint>
#include <span>

#include "base/range.hpp"
#include "voting/tile_scan.hpp"

namespace votefield {

/// Decides which voters a tile of queries needs. Each thread has its own.
///
/// For kernels of infinite support, voters are taken in shells of growing distance from the tile,
/// until a bound on all the rest is small beside what each query has collected.
class TileSummer {
 public:
  explicit TileSummer(const SortedVotes& votes)
      : votes_(votes),
        request_(votes.request),
        tree_(votes.sorted.tree),
        finish_(request_),
        scan_(votes),
        tile_(scan_.tile()) {}

  /// Writes the results for `slots` of `queries`, at most Tile::kQueries, to their rows of `out`.
  /// It may reorder `slots`.
  void answer(const Tree& queries, std::span<std::uint32_t> slots, double* out);

  /// When the voters are the queries: sums within `leaf` and between it and all later slots, out to
  /// `reach` in decay. The leaf's share goes to `own`, the later slots' to `ballots`.
  void exchange(const Tree::Node& leaf, double reach, double* own, std::int64_t* ballots,
                double ballots_per_weight);

  /// The share of rtol that voters left out may use up.
  static double skip_tolerance(const Request& request);

 private:
  void sum_to_fixed_reach(double reach, Range slots);
  double sum_shell(double near, double reach);
  double least_size() const;
  bool sum_shells();
  std::span<std::uint32_t> answer_by_estimate(std::span<std::uint32_t> slots, double* out);
  void answer_loaded(const Tree& queries, std::span<const std::uint32_t> slots, double* out);

  const SortedVotes& votes_;
  const Request& request_;
  const Tree& tree_;
  Finisher finish_;
  TileScan scan_;
  const Tile& tile_;
};

}  // namespace votefield
