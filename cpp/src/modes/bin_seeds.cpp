#include <cmath>

#include "base/parallel.hpp"
#include "modes/counted_tree.hpp"
#include "votefield/flat_shift.hpp"
#include "voting/row_groups.hpp"

namespace votefield {
namespace {

using std::size_t;

// A number for each row's cell, and a bound on those numbers.
struct CellNumbers {
  std::vector<std::uint32_t> of_row;
  size_t bound;
};

// Cells are found by division, as a product with 1 / size would move points that lie on a border.
CellNumbers number_cells(const Cloud& cloud, double size) {
  const PointsView rows = cloud.rows;
  std::vector<double> first(rows.dim), spans(rows.dim);
  double in_box = 1;
  for (size_t k = 0; k < rows.dim; ++k) {
    first[k] = nearest_cell(cloud.box.low[k] / size);
    in_box *= spans[k] = nearest_cell(cloud.box.high[k] / size) - first[k] + 1;
  }
  if (in_box > rows.count) {
    const Cloud cells(rows.count, rows.dim, [&](size_t begin, size_t end, double* out) {
      for (const double* x = rows[begin]; x != rows[end]; ++x) *out++ = nearest_cell(*x / size);
    });
    RowGroups groups = group_equal_rows(cells.rows);
    return {std::move(groups.group_of_row), groups.first_row.size()};
  }
  CellNumbers numbers{result_vector<std::uint32_t>(rows.count), static_cast<size_t>(in_box)};
  parallel_ranges(rows.count, 1 << 14, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      double number = 0;
      for (size_t k = 0; k < rows.dim; ++k) {
        number = number * spans[k] + (nearest_cell(rows[row][k] / size) - first[k]);
      }
      numbers.of_row[row] = number;
    }
  });
  return numbers;
}

}  // namespace

Seeds bin_seeds(PointsView points, double size, size_t least_count, bool as_floats) {
  const Cloud cloud = measurable(points, "points");
  require_radius(size, cloud, "the bin size");
  const CellNumbers cells = number_cells(cloud, size);
  const size_t dim = points.dim;
  // In up to three dimensions all of a cell is within `size` of its centre.
  const bool may_miss = dim > 3;
  struct Bin {
    std::uint32_t count = 0, row = 0;
    double u = HUGE_VAL;
  };
  std::vector<Bin> bins(cells.bound);
  std::vector<std::uint32_t> order;
  for (size_t row = 0; row < points.count; ++row) {
    if (row % (1 << 14) == 0) checkpoint();
    Bin& bin = bins[cells.of_row[row]];
    if (bin.count++ == 0) bin.row = row, order.push_back(cells.of_row[row]);
    if (!may_miss) continue;
    double u = 0;
    for (const double x : std::span(points[row], dim)) {
      u += std::pow(x / size - nearest_cell(x / size), 2);
    }
    if (u < bin.u) bin.row = row, bin.u = u;
  }

  as_floats = as_floats && size > 1e-30 && size < 1e30;
  Seeds seeds{{{}, dim}, {{}, dim}};
  for (const size_t number : order) {
    if (bins[number].count < least_count) continue;
    for (const double x : std::span(points[bins[number].row], dim)) {
      const double cell = nearest_cell(x / size);
      const bool rounded = as_floats && std::abs(cell) < 0x1p19;
      seeds.starts.values.push_back(rounded ? static_cast<float>(cell) * static_cast<float>(size)
                                            : cell * size);
      seeds.fallbacks.values.push_back(x);
    }
  }
  return seeds;
}

}  // namespace votefield
