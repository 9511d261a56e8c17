#include "matching/refine_kernels.hpp"

#include "matching/simd_lanes.hpp"

namespace votefield::VOTEFIELD_ISA {
namespace {

using Index = std::ptrdiff_t;
using Flags = Doubles::batch_bool_type;
constexpr Index kLanes = Doubles::size;
constexpr int kTaps = kInterpolationTaps;

VOTEFIELD_INLINE Doubles weigh(const Doubles (&taps)[kTaps], const double* from, Index gap) {
  Doubles sums[2] = {taps[0] * load(from), taps[1] * load(from + gap)};
  VOTEFIELD_UNROLL
  for (int k = 2; k < kTaps; ++k) sums[k % 2] = fma(taps[k], load(from + k * gap), sums[k % 2]);
  return sums[0] + sums[1];
}

bool interpolate(Layout window, DoubleRows from, const double* row_taps, const double* column_taps,
                 double* values, double* scratch) {
  Doubles across[kTaps], down[kTaps];
  for (int k = 0; k < kTaps; ++k) across[k] = column_taps[k], down[k] = row_taps[k];
  Flags gaps(false);
  for (Index column = 0; column < window.stride; column += kLanes) {
    const Flags wanted = lanes_below(window.columns - column);
    for (Index row = 0; row < window.rows + kTaps - 1; ++row) {
      store(scratch + row * kLanes, weigh(across, from.data + row * from.stride + column, 1));
    }
    for (Index row = 0; row < window.rows; ++row) {
      const Doubles value = select(wanted, weigh(down, scratch + row * kLanes, kLanes), Doubles(0));
      gaps |= value != value;
      store(values + row * window.stride + column, value);
    }
  }
  return any(gaps);
}

template <int Count>
double expand_with(Layout window, DoubleRows from, const double* other, Index length, double* terms,
                   double* probes) {
  const Doubles zero(0);
  const auto for_each_vector = [&](const auto& visit) {
    for (Index row = 0; row < window.rows; ++row) {
      for (Index column = 0; column < window.stride; column += kLanes) visit(row, column);
    }
  };
  // Any of the window's values takes a large offset out exactly, which its mean would not.
  double origin = from.data[0];
  for (Index i = 1; origin != origin && i < window.rows * window.columns; ++i) {
    origin = from.data[i / window.columns * from.stride + i % window.columns];
  }
  Doubles used = zero, sums[Count];
  for (Doubles& sum : sums) sum = zero;
  for_each_vector([&](Index row, Index column) {
    const double* pixel = from.data + row * from.stride + column;
    const Index at = row * window.stride + column, gaps[2] = {1, from.stride};
    Doubles term[Count], probe[Count];
    term[0] = probe[0] = load(pixel) - origin;
    VOTEFIELD_UNROLL
    for (int axis = 0; axis < 2; ++axis) {
      const auto difference = [&](Index reach) {
        return load(pixel + reach * gaps[axis]) - load(pixel - reach * gaps[axis]);
      };
      // The probes pass over the finest detail, which is aliased and would bias the result.
      term[1 + axis] = 0.75 * difference(1) - 0.15 * difference(2) + difference(3) / 60.0;
      probe[1 + axis] = difference(1);
    }
    if constexpr (Count == kAffineTerms) {
      const Doubles x =
          lane_numbers<double>() + 0.5 * static_cast<double>(2 * column + 1 - window.columns);
      const Doubles y(0.5 * static_cast<double>(2 * row + 1 - window.rows));
      VOTEFIELD_UNROLL
      for (int k = 3; k < Count; ++k) {
        term[k] = term[2 - k % 2] * (k < 5 ? x : y);
        probe[k] = probe[2 - k % 2] * (k < 5 ? x : y);
      }
    }
    const Doubles all = term[0] + term[1] + term[2] + (other ? load(other + at) : zero);
    const Flags present = (all == all) & lanes_below(window.columns - column);
    used = incr_if(used, present);
    VOTEFIELD_UNROLL
    for (int k = 0; k < Count; ++k) {
      store(terms + k * length + at, select(present, term[k], zero));
      store(probes + k * length + at, select(present, probe[k], Doubles(__builtin_nan(""))));
      sums[k] += select(present, probe[k], zero);
    }
  });
  // Probes of zero mean do not see an offset in either frame.
  const double count = reduce_add(used);
  for (int k = 0; k < Count; ++k) {
    const Doubles mean(reduce_add(sums[k]) / count);
    for (Index at = 0; at < window.rows * window.stride; at += kLanes) {
      const Doubles probe = load(probes + k * length + at) - mean;
      store(probes + k * length + at, select(probe == probe, probe, zero));
    }
  }
  return count;
}

double expand(Layout window, DoubleRows from, const double* other, int count, Index length,
              double* terms, double* probes) {
  return (count == kAffineTerms
              ? expand_with<kAffineTerms>
              : expand_with<kShiftTerms>)(window, from, other, length, terms, probes);
}

template <int Count>
void project_with(const double* probes, Index length, const double* values, double* results) {
  Doubles sums[Count];
  for (Doubles& sum : sums) sum = 0.0;
  for (Index at = 0; at < length; at += kLanes) {
    const Doubles given = load(values + at), value = select(given == given, given, Doubles(0));
    VOTEFIELD_UNROLL
    for (int k = 0; k < Count; ++k) sums[k] = fma(load(probes + k * length + at), value, sums[k]);
  }
  for (int k = 0; k < Count; ++k) results[k] = reduce_add(sums[k]);
}

void project(const double* probes, int count, Index length, const double* values, double* sums) {
  (count == kAffineTerms ? project_with<kAffineTerms> : project_with<kShiftTerms>)(probes, length,
                                                                                   values, sums);
}

}  // namespace

const RefineKernels refine_kernels = {interpolate, expand, project};

}  // namespace votefield::VOTEFIELD_ISA
