#include "voting/tile_splits.hpp"

#include <algorithm>
#include <cmath>

#include "voting/kernel.hpp"

namespace votefield {
namespace {

using std::size_t;

constexpr size_t kVectorOfFloats = 16;

// Queries much sparser than the voters make a wide tile, most of whose voters reach few of them.
size_t halve_if_wide(const TileScan& scan, const Tree& queries, std::span<std::uint32_t> slots) {
  constexpr double kManyVoters = 512, kTypicalReach = 12;
  const Tile& tile = scan.tile();
  const auto extent = [&](size_t k) { return (tile.high[k] - tile.low[k]) * tile.scale[k]; };
  size_t widest = 0;
  for (size_t k = 1; k < tile.dim; ++k) widest = extent(k) > extent(widest) ? k : widest;
  const double far = squared_reach(tile.kernel, kTypicalReach);
  // With stand-ins, only the voters in a band as thick as the tile is wide cost anything.
  const bool always_gains = is_linear_in_u(tile.kernel) && tile.dim > 1;
  if (!always_gains && extent(widest) < std::sqrt(far) / 2) return slots.size();

  const Tree& tree = scan.voter_tree();
  double voters = 0;
  tree.walk([&](std::uint32_t index) {
    if (voters > kManyVoters || scan.squared_gap(index) > far) return false;
    if (tree.nodes()[index].is_leaf()) voters += tree.nodes()[index].size();
    return true;
  });
  if (voters <= kManyVoters) return slots.size();
  const size_t half =
      (slots.size() + 2 * kVectorOfFloats - 1) / (2 * kVectorOfFloats) * kVectorOfFloats;
  const double* column = queries.column(widest);
  std::ranges::nth_element(slots, slots.begin() + half, {},
                           [&](std::uint32_t slot) { return column[slot]; });
  return half;
}

// In many dimensions a leaf often holds a few points of another cluster, which would bring all that
// cluster's voters to the whole tile.
size_t set_strays_aside(const TileScan& scan, std::span<std::uint32_t> slots) {
  const Tile& tile = scan.tile();
  constexpr double kStrayRatio = 3, kNeverStray = 16;  // in u
  const size_t count = slots.size();
  double distances[Tile::kQueries], sorted[Tile::kQueries];
  const auto measure_from = [&](const auto& coordinate) {
    std::fill_n(distances, count, 0.0);
    for (size_t k = 0; k < tile.dim; ++k) {
      const double *column = tile.queries + k * Tile::kQueries, from = coordinate(k),
                   scale = tile.scale[k];
      for (size_t i = 0; i < count; ++i) distances[i] += std::pow((column[i] - from) * scale, 2);
    }
  };
  measure_from([&](size_t k) { return scan.mean(k); });
  const size_t central = std::min_element(distances, distances + count) - distances;
  measure_from([&](size_t k) { return tile.queries[k * Tile::kQueries + central]; });
  std::copy_n(distances, count, sorted);
  std::nth_element(sorted, sorted + count / 3, sorted + count);
  const double limit = std::max(kStrayRatio * sorted[count / 3], kNeverStray);
  size_t kept = 0;
  for (size_t i = 0; i < count; ++i) {
    if (distances[i] <= limit) std::swap(slots[kept++], slots[i]);
  }
  return kept;
}

}  // namespace

size_t split_tile(const TileScan& scan, const Tree& queries, std::span<std::uint32_t> slots) {
  if (slots.size() <= kVectorOfFloats) return slots.size();
  if (queries.dim() > Tree::kFewDimensions) return set_strays_aside(scan, slots);
  return &queries == &scan.voter_tree() ? slots.size() : halve_if_wide(scan, queries, slots);
}

}  // namespace votefield
