#pragma once

#include <cstddef>

namespace votefield {

/// The extent of a 2-D array whose rows lie `stride` apart.
struct Layout {
  std::ptrdiff_t rows, columns, stride;
};

/// Borrowed rows of doubles.
struct DoubleRows {
  const double* data;
  std::ptrdiff_t stride;
};

}  // namespace votefield
