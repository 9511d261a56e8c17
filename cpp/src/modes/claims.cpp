#include "modes/claims.hpp"

#include <algorithm>
#include <numeric>

#include "base/parallel.hpp"

namespace votefield {

Claims::Claims(PointsView points, std::span<const double> scale)
    : points_(points),
      scale_(scale),
      tree_(Cloud(points), scale),
      slot_of_row_(tree_.slot_of_each_row()),
      labels_(tree_.size(), kNone) {}

void Claims::claim(const double* centre, double radius, std::int64_t label) {
  if (++calls_ % 64 == 0) checkpoint();
  visit_slots_near(tree_, scale_, centre, radius, [&](std::size_t slot) {
    if (labels_[slot] == kNone) labels_[slot] = label;
  });
}

std::vector<std::uint32_t> Claims::claim_by_rank(std::span<const double> rank, double radius) {
  std::vector<std::uint32_t> centres;
  for (const std::uint32_t row : highest_first(rank)) {
    if (label(row) != kNone) continue;
    claim(points_[row], radius, centres.size());
    centres.push_back(row);
  }
  return centres;
}

std::vector<std::uint32_t> highest_first(std::span<const double> rank) {
  std::vector<std::uint32_t> order(rank.size());
  std::iota(order.begin(), order.end(), 0u);
  std::size_t comparisons = 0;
  std::ranges::stable_sort(order, [&](std::uint32_t a, std::uint32_t b) {
    if (++comparisons % (1 << 16) == 0) checkpoint();
    return rank[a] > rank[b];
  });
  return order;
}

}  // namespace votefield
