#pragma once

#include <vector>

#include "modes/counted_tree.hpp"

namespace votefield {

/// Counts and adds up the points within a radius of each query, the edge included. Sums are made in
/// the caller's coordinates, so those of whole numbers are exact.
class FlatWindows {
 public:
  /// Borrows the points.
  FlatWindows(const CountedTree& points, double radius);
  ~FlatWindows();

  /// One row a query: the sum of each coordinate, then the count.
  Points sums_at(PointsView queries);

 private:
  class Worker;

  const CountedTree& points_;
  double radius_;
  Points node_sums_;
  std::vector<Worker> workers_;
};

}  // namespace votefield
