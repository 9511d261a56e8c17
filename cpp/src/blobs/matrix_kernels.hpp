#pragma once

#include <cstddef>

#include "base/isa.hpp"

namespace votefield {

/// Rows that lie `stride` apart. A stride of -1 makes a band matrix of a filter's taps.
template <class T>
struct Strip {
  T* data;
  std::ptrdiff_t stride;
};

/// Columns are rounded up to whole vectors.
template <class T>
struct MatrixKernelsOf {
  /// out = a b, where a has `rows` rows of `depth` values.
  void (*multiply)(Strip<const T> a, Strip<const T> b, Strip<T> out, std::size_t rows,
                   std::size_t depth, std::size_t columns);
  /// Row i of `out` loses factors[i] times `row`.
  void (*subtract_outer)(const T* factors, const T* row, Strip<T> out, std::size_t rows,
                         std::size_t columns);
};

struct BestColumn {
  float gain;
  std::size_t column;
};

struct MatrixKernels {
  MatrixKernelsOf<float> floats;
  MatrixKernelsOf<double> doubles;
  /// out -= factor x y, for each column.
  void (*subtract_products)(float factor, const float* x, const float* y, float* out,
                            std::size_t columns);
  /// The largest (pull + shift row)^2 / (room + widening row^2) among the columns whose denominator
  /// exceeds `least_room`, if that is over `to_beat`; otherwise a gain of zero.
  BestColumn (*best_column)(const float* pull, const float* room, const float* row, float shift,
                            float widening, float least_room, float to_beat, std::size_t columns);
};
VOTEFIELD_DISPATCH(MatrixKernels, matrix_kernels)

}  // namespace votefield
