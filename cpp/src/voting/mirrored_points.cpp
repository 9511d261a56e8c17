#include "voting/mirrored_points.hpp"

#include <cmath>

#include "base/parallel.hpp"

namespace votefield {

MirroredPoints mirror_points(const WeightedPoints& points, const Bounds& walls,
                             std::span<const double> reach) {
  using std::size_t;
  const PointsView given = points.rows();
  MirroredPoints all{{{given[0], given[given.count]}, given.dim}, points.weights};
  for (size_t k = 0; k < given.dim; ++k) {
    // Earlier axes' images are mirrored too, which fills the corners.
    for (size_t row = 0, count = all.rows.count(); row < count; ++row) {
      if (row % (1 << 16) == 0) checkpoint();
      for (const double wall : {walls[k].first, walls[k].second}) {
        const double gap = wall - all.rows[row][k];
        if (std::abs(gap) >= reach[k]) continue;
        for (size_t axis = 0; axis < given.dim; ++axis) {
          all.rows.values.push_back(axis == k ? wall + gap : all.rows[row][axis]);
        }
        if (!all.weights.empty()) all.weights.push_back(all.weights[row]);
      }
    }
  }
  return all.rows.count() > given.count ? std::move(all) : MirroredPoints{{{}, given.dim}, {}};
}

}  // namespace votefield
