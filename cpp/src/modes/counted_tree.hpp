#pragma once

#include <span>
#include <vector>

#include "modes/ball_kernels.hpp"
#include "voting/tree.hpp"

namespace votefield {

/// Checks the argument `name`: it has rows, and their squared distances cannot overflow.
Cloud measurable(PointsView rows, const char* name);

/// Checks the argument `name`: its square and the points divided by it stay in range.
void require_radius(double radius, const Cloud& points, const char* name);

inline double squared_distance(const double* a, const double* b, std::size_t dim) {
  double u = 0;
  for (std::size_t k = 0; k < dim; ++k) u += (a[k] - b[k]) * (a[k] - b[k]);
  return u;
}

/// A tree in the caller's own units, with the number of rows in each slot.
struct CountedTree {
  explicit CountedTree(const Cloud& cloud);

  CountedColumns columns() const {
    return {tree.column(0), counts.data(), tree.columns().column_step, tree.dim()};
  }
  /// Disjoint nodes that hold all slots, each a leaf or of at most `size` slots.
  std::vector<std::uint32_t> subtrees(std::size_t size) const;
  void write_point(std::size_t slot, double* point) const;
  void write_middle(std::size_t node, double* point) const;

  Tree tree;
  Buffer<double> counts;
};

/// For the balls of one `radius` whose centres are within `spread` of a point: the u from that
/// point up to which all of them reach, and beyond which none does. There is room for rounding.
struct ShellEdges {
  ShellEdges(double radius, double spread);
  double inner, outer;
};

/// The points that lie between a shell's edges, and so are in some of its balls only.
class PointShell {
 public:
  /// Takes them from `ranges` of `points`, and adds those inside the shell to `sums`. `u` has the
  /// ranges' squared distances end to end, and padding.
  void fill(const CountedColumns& points, std::span<const Range> ranges, const double* u,
            ShellEdges edges, double* sums);

  const CountedColumns& columns() const { return columns_; }
  std::size_t size() const { return size_; }

 private:
  std::vector<double> values_;
  CountedColumns columns_ = {};
  std::size_t size_ = 0;
};

}  // namespace votefield
