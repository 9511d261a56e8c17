#pragma once

#include <cstddef>

namespace votefield {

/// A borrowed matrix with one row a point, stored by rows or by columns.
struct Strided {
  const double* data = nullptr;
  std::size_t row_step = 0, column_step = 0;

  double operator()(std::size_t row, std::size_t column) const {
    return data[row * row_step + column * column_step];
  }
};

}  // namespace votefield
