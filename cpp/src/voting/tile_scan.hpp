#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "voting/request.hpp"
#include "voting/tile_kernels.hpp"
#include "voting/voters.hpp"

namespace votefield {

/// Distances found along different routes may differ by this factor through rounding.
inline constexpr double kSlack = 1 + 1e-11;

/// A request together with the voters, and their values, in tree order.
struct SortedVotes {
  SortedVotes(const Voters& all, const VoterTree& in_order, const Request& wanted);

  const Voters& voters;
  const VoterTree& sorted;
  const Request& request;
  Buffer<double> storage;
  Strided values;
};

/// Holds a Tile, measures it against the voters' nodes, and feeds it the voters that it is told to.
/// Its exp and its rounding each use up at most a quarter of the request's rtol.
class TileScan {
 public:
  explicit TileScan(const SortedVotes& votes);

  const Tile& tile() const { return tile_; }
  const Tree& voter_tree() const { return tree_; }
  const double* sums(std::size_t channel) const { return tile_.sums + channel * Tile::kQueries; }
  /// The queries' mean, in more than a few dimensions.
  double mean(std::size_t axis) const { return tile_.low[axis] + mean_offset_[axis]; }
  bool used_floats() const { return used_floats_; }

  /// Takes at most Tile::kQueries queries, with their sums at zero.
  void load(const Tree& queries, std::span<const std::uint32_t> slots);
  void set_boost(double boost) { tile_.boost = boost; }
  /// The loaded queries are this leaf of the voters, and vote back to `ballots` unless that is
  /// null.
  void vote_back(const Tree::Node& leaf, std::int64_t* ballots, double ballots_per_weight);
  /// Picks the cheapest arithmetic that is accurate enough for voters out to u = `far`.
  void choose_arithmetic(double far);

  /// The least u between the tile's box and the node's.
  double squared_gap(std::size_t node) const;
  /// The decay from the tile's one query to its nearest voter, or `limit` if that is less.
  double nearest_decay(double limit) const;
  /// Whether a node at this squared gap can vote through its stand-ins, to rounding error.
  bool has_stand_ins(std::size_t node, double gap) const;

  /// As TileKernels::select, for a whole leaf.
  double select(std::size_t leaf, double near, double far, bool bound_rest);
  void select_stand_ins(std::uint32_t node) { summarised_.push_back(node); }
  /// Sums all that has been selected.
  void flush();

 private:
  void aim_at(std::size_t node);

  const SortedVotes& votes_;
  const Request& request_;
  const Tree& tree_;
  std::size_t channels_;
  Buffer<double> memory_;
  Tile tile_;
  double* mean_offset_;
  bool used_floats_ = false;
  std::size_t work_since_checkpoint_ = 0;
  std::vector<std::uint32_t> summarised_;
};

}  // namespace votefield
