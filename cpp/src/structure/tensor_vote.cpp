#include <algorithm>
#include <optional>
#include <utility>

#include "base/progress.hpp"
#include "base/require.hpp"
#include "structure/collector.hpp"
#include "structure/normals.hpp"
#include "structure/refine.hpp"
#include "votefield/structure.hpp"
#include "voting/frame.hpp"

namespace votefield {
namespace {

using std::size_t;

constexpr Reach kReach = {16, 16.5};

// Copies a decomposed tile to all the rows of its slots.
void write_rows(const TensorTile& tile, Slots slots, const Sites& sites, Structure& out) {
  std::uint32_t from[TensorTile::kSize], rows[TensorTile::kSize];
  size_t count = 0;
  for (size_t i = 0; i < slots.size(); ++i) {
    for (const std::uint32_t row : sites.rows(slots[i])) {
      if (count == TensorTile::kSize) tile.write({from, std::exchange(count, 0)}, rows, out);
      from[count] = i;
      rows[count++] = row;
    }
  }
  tile.write({from, count}, rows, out);
}

// What the ball votes at a receiver say of its dimension.
struct Guess {
  size_t spanned = 0;  // directions that its neighbours lie in
  bool doubtful = false;
};

// Ball votes are the same on a plane as where two lines cross. But the mean squared distance to the
// neighbours, in bandwidths, is the dimension of the pieces that they lie on. There is doubt where
// that falls short of what they span, or where they span it unevenly, as on a surface in clutter.
Guess guess_dimension(const Collector& from, const TensorTile& tile, size_t i) {
  constexpr double kSpanned = 0.15, kEven = 0.6, kShortfall = 0.4;
  const double weight = from.weight(i);
  const double largest = share_of_neighbours(tile, i, tile.dim() - 1, weight);
  Guess guess;
  for (size_t k = 0; k < tile.dim(); ++k) {
    const double share = share_of_neighbours(tile, i, k, weight);
    if (share <= kSpanned * largest) continue;
    ++guess.spanned;
    guess.doubtful |= share < kEven * largest;
  }
  guess.doubtful |=
      guess.spanned > 1 && from.spread(i) < (guess.spanned - kShortfall) * (weight + 1);
  return guess;
}

// A lone pass of balls. Where it leaves the dimension in doubt, a second pass tells that alone.
void collect_balls(const TensorVoters& balls, const Sites& receivers, Structure& out) {
  std::vector<char> doubtful(receivers.tree.size());
  const auto report = [&](const Collector& from, TensorTile& tile, Slots slots) {
    for (size_t i = 0; i < slots.size(); ++i) {
      const Guess guess = guess_dimension(from, tile, i);
      tile.dimension[i] = guess.spanned % tile.dim();
      doubtful[slots[i]] = guess.doubtful;
    }
    write_rows(tile, slots, receivers, out);
  };
  const auto any_doubt = [&] { return std::ranges::count(doubtful, 1) > 0; };
  const bool at_points = &receivers == &balls.sites();
  Progress progress(at_points ? 2 : 3);
  if (!at_points) {
    progress.next(1);
    collect_at(receivers.tree, balls, [&](const Collector& from, TensorTile& tile, Slots slots) {
      tile.decompose();
      report(from, tile, slots);
    });
    if (!any_doubt()) return;
  }
  progress.next(1);
  std::vector<double> strengths;
  TensorVoters oriented = refine(balls, strengths, at_points ? Receive(report) : Receive());
  if (!any_doubt()) return;
  progress.next(1);
  oriented.prepare_last_pass();
  const auto settle = [&](const Collector&, TensorTile& tile, Slots slots) {
    for (size_t i = 0; i < slots.size(); ++i) {
      for (const size_t row : receivers.rows(slots[i])) out.dimension[row] = tile.dimension[i];
    }
  };
  collect_at(receivers.tree, oriented, settle, doubtful);
}

}  // namespace

Structure tensor_vote(PointsView points, const TensorVoteOptions& options) {
  constexpr size_t kMaxDim = 256;
  const WeightedPoints checked(points, {});
  require(points.dim >= 2, "points has dimension 1, but curves and surfaces need at least 2. ",
          "One row is one point.");
  require(points.dim <= kMaxDim, "points has ", points.dim, " dimensions; the limit is ", kMaxDim,
          ". One row is one point; try points.T.");
  require_passes(options.passes);
  const Frame frame(checked, options.bandwidth, Kernel::gaussian);
  const Cloud cloud = frame.adopt(points, "points");
  if (options.normals) require_normals(*options.normals, options.normals_per_point, points);
  std::optional<Cloud> queries;
  if (options.queries) queries = frame.adopt(*options.queries, "queries");
  const size_t rows = options.queries.value_or(points).count;
  require_room(rows, points.dim, sizeof(double), queries ? "queries" : "points");

  const Sites sites(cloud, frame.scale(), kReach);
  TensorVoters voters =
      options.normals ? voters_with_normals(sites, *options.normals, options.normals_per_point)
                      : TensorVoters::balls(sites);
  Structure result = empty_structure<double>(rows, points.dim);
  if (rows == 0) return result;

  Progress progress(options.passes);
  std::vector<double> strengths;
  for (std::int64_t pass = 1; pass < options.passes; ++pass) {
    progress.next(1);
    voters = refine(voters, strengths);
  }
  progress.next(1);
  std::optional<Sites> others;
  const Sites& receivers = queries ? others.emplace(*queries, frame.scale(), kReach) : sites;
  if (voters.are_balls()) {
    collect_balls(voters, receivers, result);
    return result;
  }
  voters.prepare_last_pass();
  collect_at(receivers.tree, voters, [&](const Collector&, TensorTile& tile, Slots slots) {
    write_rows(tile, slots, receivers, result);
  });
  return result;
}

}  // namespace votefield
