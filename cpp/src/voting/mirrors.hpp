#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "votefield/reflection.hpp"

namespace votefield {

/// Mirror images of some queries.
struct MirrorImages {
  Points positions;
  /// The query of each.
  std::vector<std::uint32_t> rows;
  /// For each coordinate, whether it runs against the query's.
  std::vector<char> flipped;
  /// The most images that any one query has.
  std::size_t most = 0;
};

/// A reflected sum at a query is the open field's at the query and at all its images in the walls.
/// This lists the images that lie near enough to the points to count.
class Mirrors {
 public:
  static constexpr std::size_t kMostImages = 100'000;

  explicit Mirrors(const ReflectedField& field);

  bool contain(const double* point) const;
  /// Moves a point to its image between the walls.
  void fold(double* point) const;

  /// Calls `use` with batches of images of the queries between the walls; a query's are all in one
  /// batch. The images left out of `row` have profiles that add up to less than
  /// exp(log_negligible(row)) at any point.
  void visit(PointsView queries, const std::function<double(std::size_t)>& log_negligible,
             const std::function<void(const MirrorImages&)>& use) const;

 private:
  class Lister;

  Bounds walls_, extent_;
  Kernel kernel_;
  bool sheared_;
  std::vector<double> widths_;
  /// ln of about how many images are left out at the same distance.
  double log_crowd_ = 0;
};

}  // namespace votefield
