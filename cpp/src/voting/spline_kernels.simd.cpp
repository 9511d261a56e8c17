#include "voting/spline_kernels.hpp"

#include "base/simd.hpp"

// Lanes run along the grid's last axis, so a point touches one or two vectors in each row.

namespace votefield::VOTEFIELD_ISA {
namespace {

using std::size_t;
constexpr size_t kLanes = Doubles::size;
constexpr size_t kChunk = SplineKernels::kChunk;
constexpr size_t kPieceWidth = 16;

template <size_t Order>
constexpr size_t kVectors = (Order + kLanes - 1) / kLanes;

template <size_t Order>
using Weights = double[kVectors<Order> * kLanes];

template <size_t Order, size_t Derivative>
VOTEFIELD_INLINE Doubles weights_at(const double* pieces, double t, size_t vector) {
  const double* powers = pieces + Derivative * kPieceWidth * kPieceWidth + vector * kLanes;
  Doubles sum = load(powers + (Order - 1 - Derivative) * kPieceWidth);
  VOTEFIELD_UNROLL
  for (size_t p = Order - 1 - Derivative; p > 0; --p) {
    sum = fma(sum, Doubles(t), load(powers + (p - 1) * kPieceWidth));
  }
  return sum;
}

template <size_t Order, size_t Derivative = 0>
VOTEFIELD_INLINE void fill_weights(const double* pieces, double t, double* to, double factor = 1) {
  for (size_t v = 0; v < kVectors<Order>; ++v) {
    store(to + v * kLanes, weights_at<Order, Derivative>(pieces, t, v) * factor);
  }
}

// The points of a chunk that lie in a region: where each falls in its cell, and which cell that is.
template <size_t Dim>
struct Located {
  alignas(64) double fractions[Dim][kChunk + kLanes];
  alignas(64) std::int32_t cells[kChunk], first_indices[kChunk], picked[kChunk];
  size_t count = 0;

  // Points whose position along the first axis, in cells, is outside [from, to) are left out too.
  VOTEFIELD_INLINE Located(const SplineLayout& layout, const Region& region, Strided points,
                           Range rows, double from, double to) {
    alignas(64) double coordinates[Dim][kChunk], offsets[kChunk + kLanes];
    const size_t size = rows.end - rows.begin;
    const double* first = points.data + rows.begin * points.row_step;
    if (points.row_step == 1) {
      for (size_t k = 0; k < Dim; ++k) {
        for (size_t i = 0; i < size; ++i) coordinates[k][i] = first[k * points.column_step + i];
      }
    } else {
      for (size_t i = 0; i < size; ++i) {
        for (size_t k = 0; k < Dim; ++k) coordinates[k][i] = first[i * Dim + k];
      }
    }
    for (size_t i = size; i % kLanes; ++i) {
      for (size_t k = 0; k < Dim; ++k) coordinates[k][i] = __builtin_inf();
    }
    size_t found = 0;
    for (size_t i = 0; i < size; i += kLanes) {
      Doubles positions[Dim];
      Doubles::batch_bool_type inside(true);
      for (size_t k = 0; k < Dim; ++k) {
        __builtin_prefetch(first + (i + 2 * kChunk) * points.row_step +
                           k * (points.row_step == 1 ? points.column_step : kLanes));
        const Doubles x = load(&coordinates[k][i]);
        positions[k] = (x - layout.origin[k]) * layout.cells_per_unit[k];
        inside = inside & (x >= region.low[k]) & (x <= region.high[k]);
      }
      inside = inside & (positions[0] >= from) & (positions[0] < to);
      for (size_t k = 0; k < Dim; ++k) store_marked(&fractions[k][found], positions[k], inside);
      store_marked(offsets + found, lane_numbers<double>() + static_cast<double>(i), inside);
      found += __builtin_popcountll(inside.mask());
    }
    std::int32_t shape[Dim];
    for (size_t k = 0; k < Dim; ++k) shape[k] = static_cast<std::int32_t>(layout.shape[k]);
    for (size_t i = 0; i < found; ++i) {
      std::int32_t cell = 0;
      for (size_t k = 0; k < Dim; ++k) {
        const auto index = static_cast<std::int32_t>(fractions[k][i]);
        fractions[k][i] = fractions[k][i] - index - 0.5;
        cell = cell * shape[k] + index;
        if (k == 0) first_indices[i] = index;
      }
      cells[i] = cell;
      picked[i] = static_cast<std::int32_t>(offsets[i]);
    }
    count = found;
  }
};

template <size_t Order, size_t Dim>
void spread(const SplineLayout& layout, double* grid, Range slab, const Region& region,
            Strided points, Strided weights, Range rows) {
  constexpr size_t kCount = kVectors<Order>;
  const Located<Dim> at(layout, region, points, rows, slab.begin + 1.0 - Order, slab.end);
  const size_t row_step = layout.shape[Dim - 1], plane_step = row_step * layout.shape[Dim > 2];
  const double* pieces = layout.pieces;
  const size_t spacing = layout.spacing;

  alignas(64) Weights<Order> along[kChunk][Dim];
  for (size_t i = 0; Dim > 1 && i < at.count; ++i) {
    for (size_t k = 0; k < Dim; ++k) fill_weights<Order>(pieces, at.fractions[k][i], along[i][k]);
  }
  for (size_t i = 0; i < at.count; ++i) {
    Doubles last[kCount];
    for (size_t v = 0; v < kCount; ++v) {
      last[v] = Dim > 1 ? load(along[i][Dim - 1] + v * kLanes)
                        : weights_at<Order, 0>(pieces, at.fractions[0][i], v);
      if (weights.data) last[v] *= weights.data[(rows.begin + at.picked[i]) * weights.row_step];
    }
    const auto add_row = [&](double* row, double factor) __attribute__((always_inline)) {
      for (size_t v = 0; v < kCount; ++v) {
        store(row + v * kLanes, fma(last[v], Doubles(factor), load(row + v * kLanes)));
      }
    };
    double* corner = grid + at.cells[i] * (Dim == 1 ? spacing : 1);
    if constexpr (Dim == 1) {
      add_row(corner, 1);
    } else {
      const auto add_layer = [&](size_t a) __attribute__((always_inline)) {
        if constexpr (Dim == 2) return add_row(corner + a * row_step, along[i][0][a]);
        VOTEFIELD_UNROLL
        for (size_t b = 0; b < Order; ++b) {
          add_row(corner + a * plane_step + b * row_step, along[i][0][a] * along[i][1][b]);
        }
      };
      const size_t top = at.first_indices[i];
      if (Dim == 2 && top >= slab.begin && top + Order <= slab.end) [[likely]] {
        VOTEFIELD_UNROLL
        for (size_t a = 0; a < Order; ++a) add_layer(a);
      } else {
        const size_t stop = slab.end - top < Order ? slab.end - top : Order;
        for (size_t a = top < slab.begin ? slab.begin - top : 0; a < stop; ++a) add_layer(a);
      }
    }
  }
}

template <size_t Order, size_t Dim, size_t Derivatives>
size_t gather(const SplineLayout& layout, const double* grid, const Region& region, Strided points,
              Range rows, std::uint32_t* picked, double* out) {
  constexpr size_t kChannels = 1 + Derivatives * Dim, kLast = Dim - 1;
  const Located<Dim> at(layout, region, points, rows, 0, __builtin_inf());
  const size_t row_step = layout.shape[kLast], plane_step = row_step * layout.shape[Dim > 2];
  const double* pieces = layout.pieces;
  const auto channel = [](size_t derivative, size_t axis) {
    return 1 + (derivative - 1) * Dim + axis;
  };

  for (size_t first = 0; first < at.count; first += kLanes) {
    const size_t size = at.count - first < kLanes ? at.count - first : kLanes;
    alignas(64) Weights<Order> along[kLanes][Dim][Derivatives + 1];
    for (size_t i = 0; i < size; ++i) {
      for (size_t k = 0; k < Dim; ++k) {
        const double t = at.fractions[k][first + i];
        fill_weights<Order, 0>(pieces, t, along[i][k][0]);
        if constexpr (Derivatives > 0) fill_weights<Order, 1>(pieces, t, along[i][k][1]);
        if constexpr (Derivatives > 1) fill_weights<Order, 2>(pieces, t, along[i][k][2]);
      }
    }
    Doubles products[kChannels][kLanes];
    for (size_t i = size; i < kLanes; ++i) {
      for (size_t c = 0; c < kChannels; ++c) products[c][i] = Doubles(0.0);
    }
    for (size_t i = 0; i < size; ++i) {
      Doubles totals[kChannels] = {};
      for (size_t v = 0; v < kVectors<Order>; ++v) {
        const double* corner = grid + at.cells[first + i] + v * kLanes;
        // The leading axes are summed first, lane by lane.
        Doubles sums[kChannels] = {};
        if constexpr (Dim == 1) sums[0] = load(corner);
        for (size_t a = 0; a < (Dim == 3 ? Order : Dim - 1); ++a) {
          constexpr size_t kRowAxis = Dim == 3;
          Doubles plane[Derivatives + 1] = {};
          VOTEFIELD_UNROLL
          for (size_t b = 0; b < Order; ++b) {
            const Doubles row = load(corner + a * plane_step + b * row_step);
            for (size_t n = 0; n <= Derivatives; ++n) {
              plane[n] = fma(row, Doubles(along[i][kRowAxis][n][b]), plane[n]);
            }
          }
          const Doubles share(Dim == 3 ? along[i][0][0][a] : 1.0);
          sums[0] = fma(plane[0], share, sums[0]);
          for (size_t n = 1; n <= Derivatives; ++n) {
            sums[channel(n, kRowAxis)] = fma(plane[n], share, sums[channel(n, kRowAxis)]);
            if (Dim == 3) sums[channel(n, 0)] += plane[0] * along[i][0][n][a];
          }
        }
        const auto last = [&](size_t n) { return load(along[i][kLast][n] + v * kLanes); };
        totals[0] = fma(sums[0], last(0), totals[0]);
        for (size_t n = 1; n <= Derivatives; ++n) {
          for (size_t k = 0; k < kLast; ++k) totals[channel(n, k)] += sums[channel(n, k)] * last(0);
          totals[channel(n, kLast)] += sums[0] * last(n);
        }
      }
      for (size_t c = 0; c < kChannels; ++c) products[c][i] = totals[c];
    }
    for (size_t c = 0; c < kChannels; ++c)
      store(out + c * kChunk + first, xsimd::haddp(products[c]));
  }
  for (size_t i = 0; i < at.count; ++i) picked[i] = at.picked[i];
  return at.count;
}

template <size_t Order, size_t Dim>
void contract(const SplineLayout& layout, const double* grid, const double* point, double* line) {
  const size_t row_step = layout.shape[Dim - 1], plane_step = row_step * layout.shape[Dim > 2];
  alignas(64) Weights<Order> along[2] = {{1}, {1}};  // for planes, and for rows
  for (size_t k = 0; k + 1 < Dim; ++k) {
    const double position = (point[k] - layout.origin[k]) * layout.cells_per_unit[k];
    const auto index = static_cast<size_t>(position);
    const bool is_row_axis = k + 2 == Dim;
    fill_weights<Order>(layout.pieces, position - index - 0.5, along[is_row_axis]);
    grid += index * (is_row_axis ? row_step : plane_step);
  }
  for (size_t cell = 0; cell < row_step; cell += kLanes) {
    Doubles sum(0.0);
    for (size_t a = 0; a < (Dim > 2 ? Order : 1); ++a) {
      Doubles plane(0.0);
      for (size_t b = 0; b < (Dim > 1 ? Order : 1); ++b) {
        plane = fma(load(grid + a * plane_step + b * row_step + cell), Doubles(along[1][b]), plane);
      }
      sum = fma(plane, Doubles(along[0][a]), sum);
    }
    store(line + cell, sum);
  }
}

// Calls `body.operator()<Order, Dim>()`.
template <class Body>
VOTEFIELD_INLINE auto specialised(const SplineLayout& layout, const Body& body) {
  const auto with_order = [&]<size_t Order>() {
    if (layout.dim == 1) return body.template operator()<Order, 1>();
    if (layout.dim == 2) return body.template operator()<Order, 2>();
    return body.template operator()<Order, 3>();
  };
  if (layout.order == 6) return with_order.template operator()<6>();
  if (layout.order == 8) return with_order.template operator()<8>();
  return with_order.template operator()<12>();
}

void spread_any(const SplineLayout& layout, double* grid, Range slab, const Region& region,
                Strided points, Strided weights, Range rows) {
  specialised(layout, [&]<size_t Order, size_t Dim>() {
    spread<Order, Dim>(layout, grid, slab, region, points, weights, rows);
  });
}

size_t gather_any(const SplineLayout& layout, const double* grid, int derivatives,
                  const Region& region, Strided points, Range rows, std::uint32_t* picked,
                  double* out) {
  return specialised(layout, [&]<size_t Order, size_t Dim>() {
    constexpr decltype(&gather<Order, Dim, 0>) kVariants[] = {
        gather<Order, Dim, 0>, gather<Order, Dim, 1>, gather<Order, Dim, 2>};
    return kVariants[derivatives](layout, grid, region, points, rows, picked, out);
  });
}

void contract_any(const SplineLayout& layout, const double* grid, const double* point,
                  double* line) {
  specialised(layout,
              [&]<size_t Order, size_t Dim>() { contract<Order, Dim>(layout, grid, point, line); });
}

}  // namespace

const SplineKernels spline_kernels = {spread_any, gather_any, contract_any};

}  // namespace votefield::VOTEFIELD_ISA
