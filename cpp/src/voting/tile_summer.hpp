#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/range.hpp"
#include "voting/request.hpp"
#include "voting/tile_kernels.hpp"
#include "voting/voters.hpp"

namespace votefield {

/// A request together with the voters, and their values, in tree order.
struct SortedVotes {
  SortedVotes(const Voters& all, const VoterTree& in_order, const Request& wanted);

  const Voters& voters;
  const VoterTree& sorted;
  const Request& request;
  Buffer<double> storage;
  Strided values;
};

/// Sums votes directly at one tile of queries after another. Each thread has its own.
///
/// For kernels of infinite support, voters are taken in shells of growing distance from the tile's
/// box, until a bound on all the rest is small beside what each query has collected.
class TileSummer {
 public:
  explicit TileSummer(const SortedVotes& votes);

  /// Writes the results for `slots` of `queries`, at most Tile::kQueries, to their rows of `out`.
  /// It may reorder `slots`.
  void answer(const Tree& queries, std::span<std::uint32_t> slots, double* out);

  /// When the voters are the queries: sums within `leaf` and between it and all later slots, out to
  /// `reach` in decay. The leaf's share goes to `own`, the later slots' to `ballots`.
  void exchange(std::size_t leaf, double reach, double* own, std::int64_t* ballots,
                double ballots_per_weight);

  /// The share of rtol that voters left out may use up.
  static double skip_tolerance(const Request& request);

 private:
  void load(const Tree& queries, std::span<const std::uint32_t> slots);
  void choose_arithmetic(double far);
  double squared_gap(std::size_t node) const;
  bool encloses(std::size_t node) const;
  std::optional<std::size_t> axis_to_halve() const;
  void answer_loaded(const Tree& queries, std::span<const std::uint32_t> slots, double* out);
  std::size_t set_strays_aside(std::span<std::uint32_t> slots) const;
  void aim_at(std::size_t node);
  double select(std::size_t leaf, double near, double far, bool bound_rest);
  void sum_within_support();
  void sum_centroids(const std::vector<std::uint32_t>& nodes);
  double sum_shell(double near, double reach);
  bool sum_shells();
  void sum_to_fixed_reach(double reach, Range slots);
  std::span<std::uint32_t> answer_by_estimate(std::span<std::uint32_t> slots, double* out);
  double least_size() const;
  double nearest_decay(double limit) const;

  const SortedVotes& votes_;
  const Request& request_;
  const Tree& tree_;
  Finisher finish_;
  std::size_t channels_;
  Buffer<double> memory_;
  Tile tile_;
  double* mean_offset_;  // the mean of the queries, less their low corner
  bool used_floats_ = false;
  std::size_t work_since_checkpoint_ = 0;
  std::vector<std::uint32_t> enclosed_;
};

}  // namespace votefield
