#pragma once

#include <cstddef>
#include <vector>

namespace votefield {

/// A borrowed row-major matrix: `count` rows of `dim` values. One row is one point.
struct PointsView {
  const double* data = nullptr;
  std::size_t count = 0;
  std::size_t dim = 0;

  const double* operator[](std::size_t row) const { return data + row * dim; }
};

/// An owned row-major matrix.
struct Points {
  std::vector<double> values;
  std::size_t dim = 0;

  std::size_t count() const { return dim ? values.size() / dim : 0; }
  double* operator[](std::size_t row) { return values.data() + row * dim; }
  const double* operator[](std::size_t row) const { return values.data() + row * dim; }
  operator PointsView() const { return {values.data(), count(), dim}; }
};

}  // namespace votefield
