#pragma once

#include <cstddef>

#include "base/isa.hpp"
#include "votefield/points.hpp"

namespace votefield {

/// Single passes over row-major points.
struct RowKernels {
  /// Writes the bounding box. Returns false if any value is NaN or infinite.
  bool (*bounds)(PointsView rows, double* low, double* high);

  /// With y = (1, row - pivot), adds the lower triangle of the weighted sum of y y^T to the square
  /// matrix `moments`. `weights` may be null. `scratch` holds (dim + 2) * kMomentRows values.
  void (*moments)(PointsView rows, const double* weights, const double* pivot, double* moments,
                  double* scratch);

  /// out = matrix (row - centre), for a row-major lower triangular matrix.
  void (*whiten)(PointsView rows, const double* centre, const double* matrix, double* out);

  static constexpr std::size_t kMomentRows = 512;
};
VOTEFIELD_DISPATCH(RowKernels, row_kernels)

}  // namespace votefield
