#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "voting/tree.hpp"

namespace votefield {

/// Points that each go to the first centre that comes near enough.
class Claims {
 public:
  static constexpr std::int64_t kNone = -1;

  Claims(PointsView points, std::span<const double> scale);

  /// Gives `label` to the unclaimed points within `radius` bandwidths of `centre`.
  void claim(const double* centre, double radius, std::int64_t label);
  std::int64_t label(std::size_t row) const { return labels_[slot_of_row_[row]]; }

  /// Lets the points themselves be the centres, highest `rank` first; those claimed before their
  /// turn pass. Returns the rows that became centres: their positions there are the labels.
  std::vector<std::uint32_t> claim_by_rank(std::span<const double> rank, double radius);

 private:
  PointsView points_;
  std::span<const double> scale_;
  Tree tree_;
  std::vector<std::uint32_t> slot_of_row_;
  std::vector<std::int64_t> labels_;
  std::size_t calls_ = 0;
};

/// Rows in falling order of `rank`; ties keep their order.
std::vector<std::uint32_t> highest_first(std::span<const double> rank);

}  // namespace votefield
