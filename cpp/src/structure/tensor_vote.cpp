#include <algorithm>
#include <optional>
#include <utility>

#include "base/progress.hpp"
#include "base/require.hpp"
#include "structure/collector.hpp"
#include "structure/normals.hpp"
#include "votefield/structure.hpp"
#include "voting/frame.hpp"

namespace votefield {
namespace {

using std::size_t;
using Slots = std::span<const std::uint32_t>;

// Lets the points vote at each other, and makes voters of what they receive, less the ball part.
// Left alone, strengths would be multiplied by the local density in every pass, until the densest
// curve drowned all that cross it. So the first pass sets `strengths`, and later ones keep to them.
TensorVoters refine(const TensorVoters& voters, std::vector<float>& strengths) {
  const Sites& sites = voters.sites();
  const size_t dim = sites.tree.dim();
  const bool first = strengths.empty();
  strengths.resize(sites.tree.size());
  TensorVoters next = TensorVoters::by_slot(sites, dim - 1);
  collect_at(sites.tree, voters, [&](const Collector&, TensorTile& tile, Slots slots) {
    tile.decompose();
    for (size_t i = 0; i < slots.size(); ++i) {
      const double largest = tile.value(i, 0);
      if (first) strengths[slots[i]] = largest - tile.value(i, dim - 1);
      const double gain = first ? 1 : largest > 0 ? strengths[slots[i]] / largest : 0;
      const Voter voter = next[slots[i]];
      voter.set_rank(dim - 1);
      for (size_t k = 0; k + 1 < dim; ++k) {
        voter.saliency(k) = tile.saliency(i, k) * gain * sites.rows(slots[i]).size();
        for (size_t a = 0; a < dim; ++a) voter.normal(k)[a] = tile.direction(i, k, a);
      }
    }
  });
  return next;
}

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

// In how many directions the neighbours of a receiver of ball votes lie.
size_t count_spanned(const TensorTile& tile, size_t i, double weight) {
  constexpr double kLeastShare = 0.15;
  const size_t dim = tile.dim();
  const auto moment = [&](size_t k) { return (dim + 1) * weight - (dim + 2) * tile.value(i, k); };
  size_t count = 0;
  for (size_t k = 0; k < dim; ++k) count += moment(k) > kLeastShare * moment(dim - 1);
  return count;
}

// Ball votes alone are the same on a plane as where two lines cross. But the mean squared distance
// to the neighbours, in bandwidths, is the dimension of the pieces that they lie on. Where that
// falls short of what they span, a second pass tells the dimension.
void collect_balls(const TensorVoters& balls, const Sites& receivers, Structure& out) {
  constexpr double kShortfall = 0.4;
  std::vector<char> doubtful(receivers.tree.size());
  const auto set_dimension = [&](size_t slot, size_t dimension) {
    for (const size_t row : receivers.rows(slot)) out.dimension[row] = dimension;
  };
  Progress progress(3);
  progress.next(1);
  collect_at(receivers.tree, balls, [&](const Collector& from, TensorTile& tile, Slots slots) {
    tile.decompose();
    write_rows(tile, slots, receivers, out);
    for (size_t i = 0; i < slots.size(); ++i) {
      const size_t spanned = count_spanned(tile, i, from.weight(i));
      set_dimension(slots[i], spanned % tile.dim());
      doubtful[slots[i]] =
          spanned > 1 && from.spread(i) < (spanned - kShortfall) * (from.weight(i) + 1);
    }
  });
  if (std::ranges::count(doubtful, 1) == 0) return;

  progress.next(1);
  std::vector<float> strengths;
  const TensorVoters oriented = refine(balls, strengths);
  progress.next(1);
  const auto settle = [&](const Collector&, TensorTile& tile, Slots slots) {
    tile.decompose();
    for (size_t i = 0; i < slots.size(); ++i) set_dimension(slots[i], tile.dimension(i));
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

  const Sites sites(cloud, frame.scale());
  TensorVoters voters =
      options.normals ? voters_with_normals(sites, *options.normals, options.normals_per_point)
                      : TensorVoters::balls(sites);
  Structure result = empty_structure<double>(rows, points.dim);
  if (rows == 0) return result;

  Progress progress(options.passes);
  std::vector<float> strengths;
  for (std::int64_t pass = 1; pass < options.passes; ++pass) {
    progress.next(1);
    voters = refine(voters, strengths);
  }
  progress.next(1);
  std::optional<Sites> others;
  const Sites& receivers = queries ? others.emplace(*queries, frame.scale()) : sites;
  if (!voters.records()) {
    collect_balls(voters, receivers, result);
    return result;
  }
  collect_at(receivers.tree, voters, [&](const Collector&, TensorTile& tile, Slots slots) {
    tile.decompose();
    write_rows(tile, slots, receivers, result);
  });
  return result;
}

}  // namespace votefield
