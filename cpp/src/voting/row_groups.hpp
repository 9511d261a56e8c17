#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "votefield/points.hpp"

namespace votefield {

/// Groups are numbered in the order in which they first appear.
struct RowGroups {
  std::vector<std::uint32_t> group_of_row;
  std::vector<std::uint32_t> first_row;
};

RowGroups group_equal_rows(PointsView rows);

/// The whole number nearest to a position in cells. Beyond 2^51, rounding is coarser than a cell.
inline double nearest_cell(double position) {
  constexpr double kRound = 0x1.8p52;
  return std::abs(position) < 0x1p51 ? (position + kRound) - kRound : position;
}

/// A 64-bit hash of `key(axis)` over all axes.
template <class Key>
std::uint64_t hash_of(std::size_t dim, const Key& key) {
  std::uint64_t hash = 0x2545f4914f6cdd1d;
  for (std::size_t k = 0; k < dim; ++k) {
    hash ^= std::bit_cast<std::uint64_t>(key(k));
    hash = (hash ^ (hash >> 32)) * 0x9e3779b97f4a7c15;
    hash = (hash ^ (hash >> 29)) * 0xd6e8feb86659fd93;
  }
  return hash;
}

/// Groups the rows that share a lattice cell whose side is `side / scale[k]` along axis k.
RowGroups group_by_cell(PointsView rows, std::span<const double> scale, double side);

/// Whether a sample suggests that grouping equal rows pays.
bool has_many_repeats(PointsView rows);

}  // namespace votefield
