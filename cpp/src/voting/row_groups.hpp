#pragma once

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

/// Groups the rows that share a lattice cell whose side is `side / scale[k]` along axis k.
RowGroups group_by_cell(PointsView rows, std::span<const double> scale, double side);

/// Whether a sample suggests that grouping equal rows pays.
bool has_many_repeats(PointsView rows);

}  // namespace votefield
