#include "matching/window_sum_kernels.hpp"

#include "base/simd.hpp"

namespace votefield::VOTEFIELD_ISA {
namespace {

using Index = std::ptrdiff_t;
constexpr Index kLanes = Doubles::size;
constexpr double kInfinity = __builtin_inf();

WindowSumKernels::Largest centre(Layout layout, Index channels, Index plane_size,
                                 const double* values, double* centred, double* squares,
                                 double* presence) {
  const auto for_each_vector = [&](Index row_step, const auto& visit) {
    for (Index row = 0; row < layout.rows; row += row_step) {
      for (Index column = 0; column < layout.columns; column += kLanes) {
        const Index at = row * layout.stride + column;
        const Doubles value = load(values + at);
        const Doubles left(static_cast<double>(layout.columns - column));
        visit(at, value, (value == value) & (lane_numbers<double>() < left));
      }
    }
  };
  const Doubles zero(0), one(1);
  Doubles largest = zero, largest_mean = zero;
  for (Index c = 0; c < channels; ++c, values += plane_size, centred += plane_size) {
    Doubles sum = zero, count = zero;
    for_each_vector(layout.rows > 32 ? 4 : 1, [&](Index, Doubles value, auto present) {
      sum += select(present, value, zero);
      count += select(present, one, zero);
    });
    const Doubles mean(reduce_add(sum) / (reduce_add(count) + 1e-300));
    largest_mean = max(largest_mean, abs(mean));
    for_each_vector(1, [&](Index at, Doubles value, auto present) {
      const Doubles offset = select(present, value - mean, zero);
      const Doubles square = fma(offset, offset, c ? load(squares + at) : zero);
      store(centred + at, offset);
      store(squares + at, square);
      if (c == 0) store(presence + at, select(present, one, zero));
      largest = max(largest, square);
    });
  }
  return {reduce_max(largest), reduce_max(largest_mean)};
}

// Folds `length` values that lie `gap` apart, for each of `count` starts, by doubling.
// It overwrites `runs`.
template <class Op>
void fold_runs(double* runs, Index count, Index length, Index gap, double* folded, const Op& op) {
  for (Index run = 1, done = 0; run <= length; run *= 2) {
    if (length & run) {
      for (Index i = 0; i < count; i += kLanes) {
        const Doubles more = load(runs + i + done * gap);
        store(folded + i, done ? op(load(folded + i), more) : more);
      }
      done += run;
    }
    for (Index i = 0; 2 * run <= length && i < count + (length - 2 * run) * gap; i += kLanes) {
      store(runs + i, op(load(runs + i), load(runs + i + run * gap)));
    }
  }
}

void sum_windows(Layout layout, const double* values, Index window_rows, Index window_columns,
                 Index row_step, double* sums, double* scratch) {
  double *columns = scratch, *runs = scratch + layout.stride;
  const Doubles zero(0);
  for (Index row = 0; row < layout.rows; ++row) {
    const Index top = row + 1 - window_rows;
    const bool wanted = top >= 0 && top % row_step == 0;
    for (Index i = 0; i < layout.columns; i += kLanes) {
      Doubles sum = (row ? load(columns + i) : zero) + load(values + row * layout.stride + i);
      if (top > 0) sum -= load(values + (top - 1) * layout.stride + i);
      store(columns + i, sum);
      if (wanted) store(runs + i, sum);
    }
    if (!wanted) continue;
    fold_runs(runs, layout.columns + 1 - window_columns, window_columns, 1,
              sums + top * layout.stride, [](Doubles a, Doubles b) { return a + b; });
  }
}

template <class Op>
void extremes_of_windows(Layout layout, const double* values, Index window_rows,
                         Index window_columns, double* extremes, double* scratch, double neutral,
                         const Op& op) {
  const Index size = layout.rows * layout.stride;
  for (Index i = 0; i < size; i += kLanes) {
    const Doubles value = load(values + i);
    store(extremes + i, select(value == value, value, Doubles(neutral)));
  }
  const Index count = size - (window_rows - 1) * layout.stride;
  fold_runs(extremes, count, window_rows, layout.stride, scratch, op);
  fold_runs(scratch, count + 1 - window_columns, window_columns, 1, extremes, op);
}

void fold_windows(Fold fold, Layout layout, const double* values, Index window_rows,
                  Index window_columns, Index row_step, double* folded, double* scratch) {
  if (fold == Fold::sum) {
    sum_windows(layout, values, window_rows, window_columns, row_step, folded, scratch);
  } else if (fold == Fold::least) {
    extremes_of_windows(layout, values, window_rows, window_columns, folded, scratch, kInfinity,
                        [](Doubles a, Doubles b) { return min(a, b); });
  } else {
    extremes_of_windows(layout, values, window_rows, window_columns, folded, scratch, -kInfinity,
                        [](Doubles a, Doubles b) { return max(a, b); });
  }
}

// Each row of `second` that is loaded serves several rows of the block, at different shifts.
template <int Shifts, int Rows>
VOTEFIELD_INLINE void add_rows(Doubles (&sums)[Shifts], DoubleRows first, DoubleRows second,
                               Index row, Index columns) {
  for (Index column = 0; column < columns; ++column) {
    Doubles weights[Rows];
    VOTEFIELD_UNROLL
    for (int r = 0; r < Rows; ++r) weights[r] = first.data[(row + r) * first.stride + column];
    const double* from = second.data + row * second.stride + column;
    VOTEFIELD_UNROLL
    for (int k = 0; k < Shifts + Rows - 1; ++k, from += second.stride) {
      Doubles values = load(from);
#if defined(__AVX2__)
      asm("" : "+v"(values.data));  // or the load is repeated as an operand of each product
#endif
      VOTEFIELD_UNROLL
      for (int r = 0; r < Rows; ++r) {
        if (k >= r && k - r < Shifts) sums[k - r] = fma(weights[r], values, sums[k - r]);
      }
    }
  }
}

template <int Shifts>
void add_band(Layout shifts, double* surface, double sign, DoubleRows first, DoubleRows second,
              Index rows, Index columns) {
  if constexpr (Shifts > 1) {
    if (shifts.rows < Shifts) {
      return add_band<Shifts - 1>(shifts, surface, sign, first, second, rows, columns);
    }
  }
  for (Index dx = 0; dx < shifts.columns; dx += kLanes, second.data += kLanes) {
    Doubles sums[Shifts];
    VOTEFIELD_UNROLL
    for (int k = 0; k < Shifts; ++k) sums[k] = 0.0;
    Index row = 0;
    for (; row + 4 <= rows; row += 4) add_rows<Shifts, 4>(sums, first, second, row, columns);
    for (; row < rows; ++row) add_rows<Shifts, 1>(sums, first, second, row, columns);
    VOTEFIELD_UNROLL
    for (int k = 0; k < Shifts; ++k) {
      double* at = surface + k * shifts.stride + dx;
      store(at, fma(Doubles(sign), sums[k], load(at)));
    }
  }
}

void add_block(Layout shifts, double* surface, double sign, DoubleRows first, DoubleRows second,
               Index rows, Index columns) {
  constexpr Index kMostShifts = 10;
  for (Index bands = (shifts.rows + kMostShifts - 1) / kMostShifts; bands > 0; --bands) {
    const Index count = shifts.rows / bands;
    add_band<kMostShifts>({count, shifts.columns, shifts.stride}, surface, sign, first, second,
                          rows, columns);
    shifts.rows -= count;
    surface += count * shifts.stride;
    second.data += count * second.stride;
  }
}

template <int Count>
void add_few(Layout shifts, double* surface, const double* firsts, const double* const* seconds,
             Index second_stride) {
  Doubles weights[Count];
  const double* from[Count];
  for (int i = 0; i < Count; ++i) weights[i] = firsts[i], from[i] = seconds[i];
  for (Index dx = 0; dx < shifts.columns; dx += kLanes) {
    double* to = surface + dx;
    for (Index dy = 0, at = dx; dy < shifts.rows; ++dy, at += second_stride, to += shifts.stride) {
      Doubles sum = load(to);
      VOTEFIELD_UNROLL
      for (int i = 0; i < Count; ++i) sum = fma(weights[i], load(from[i] + at), sum);
      store(to, sum);
    }
  }
}

void add_pixels(Layout shifts, double* surface, const double* firsts, const double* const* seconds,
                Index second_stride, Index count) {
  Index i = 0;
  for (; i + 6 <= count; i += 6)
    add_few<6>(shifts, surface, firsts + i, seconds + i, second_stride);
  for (; i + 2 <= count; i += 2)
    add_few<2>(shifts, surface, firsts + i, seconds + i, second_stride);
  if (i < count) add_few<1>(shifts, surface, firsts + i, seconds + i, second_stride);
}

void slide(double* sums, const double* entering, const double* leaving, Index count) {
  for (Index i = 0; i < count; i += kLanes) {
    store(sums + i, load(sums + i) + (load(entering + i) - load(leaving + i)));
  }
}

}  // namespace

const WindowSumKernels window_sum_kernels = {centre, fold_windows, add_block, add_pixels, slide};

}  // namespace votefield::VOTEFIELD_ISA
