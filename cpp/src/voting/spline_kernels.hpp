#pragma once

#include <cstddef>
#include <cstdint>

#include "base/isa.hpp"
#include "base/range.hpp"
#include "voting/strided.hpp"

namespace votefield {

inline constexpr std::size_t kMaxGridDim = 3;

/// A closed box in up to three dimensions.
struct Region {
  double low[kMaxGridDim] = {}, high[kMaxGridDim] = {};
};

/// A row-major grid. A point at c = (x - origin) * cells_per_unit touches the cells from floor(c)
/// to floor(c) + order - 1. Rows have room for a whole vector past the last of those.
struct SplineLayout {
  std::size_t dim;
  int order;
  /// SplinePieces::coefficients, flattened.
  const double* pieces;
  double origin[kMaxGridDim], cells_per_unit[kMaxGridDim];
  std::size_t shape[kMaxGridDim];
  /// For spreading on a line: a point's weights start at floor(c) times this.
  std::size_t spacing = 1;
};

struct SplineKernels {
  /// Points handled by one call.
  static constexpr std::size_t kChunk = 128;

  /// Adds the `rows` of `points` that lie in `region`, times their `weights` (1 if null), to those
  /// cells of `grid` whose first index is in `slab`.
  void (*spread)(const SplineLayout& layout, double* grid, Range slab, const Region& region,
                 Strided points, Strided weights, Range rows);

  /// Interpolates `grid` at the `rows` of `points` that lie in `region`, and returns their number.
  /// `picked` gets their offsets in `rows`, and `out`, in columns kChunk apart, their values, then
  /// for each of the `derivatives` (0, 1 or 2) that one along each axis, per cell.
  std::size_t (*gather)(const SplineLayout& layout, const double* grid, int derivatives,
                        const Region& region, Strided points, Range rows, std::uint32_t* picked,
                        double* out);

  /// Interpolates all axes but the last at `point`, which leaves one row of the grid in `line`.
  void (*contract)(const SplineLayout& layout, const double* grid, const double* point,
                   double* line);
};
VOTEFIELD_DISPATCH(SplineKernels, spline_kernels)

}  // namespace votefield
