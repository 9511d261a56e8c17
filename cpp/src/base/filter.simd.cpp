#include "base/filter.hpp"

#include <cstring>

#include "base/simd_slide.hpp"

namespace votefield::VOTEFIELD_ISA {
namespace {

using Index = std::ptrdiff_t;
constexpr Index kLanes = Doubles::size;
constexpr Index kWidth = FilterKernels::kStripWidth;
constexpr Index kBlock = 8;  // independent sums, to hide the latency of an FMA

VOTEFIELD_INLINE Index lesser(Index a, Index b) { return a < b ? a : b; }
VOTEFIELD_INLINE Index greater(Index a, Index b) { return a > b ? a : b; }

// The inputs lie `step` apart.
VOTEFIELD_INLINE void slide(const double* from, Index step, const double* taps, Index tap_step,
                            Index count, Doubles (&sums)[kBlock]) {
  const auto next = [&]() __attribute__((always_inline)) { return load((from += step) - step); };
  slide_taps(next, taps, tap_step, count, sums);
}

// Empty space is common, so both routines first trim the zeros from the ends of their input.

void columns(double* values, std::size_t row_stride, Range input, Range output, const double* taps,
             std::size_t filter_radius, double* scratch) {
  const Index stride = row_stride, radius = filter_radius;
  const auto empty = [&](Index row) {
    bool zero = true;
    for (Index k = 0; k < kWidth; k += kLanes) zero &= all(load(values + row * stride + k) == 0.0);
    return zero;
  };
  Index first = input.begin, end = input.end;
  while (first < end && empty(first)) ++first;
  while (first < end && empty(end - 1)) --end;
  if (first == end) return;

  double* copy = scratch + (kBlock - first) * kWidth;
  std::memset(scratch, 0, kBlock * kWidth * sizeof(double));
  for (Index row = first; row < end; ++row) {
    std::memcpy(copy + row * kWidth, values + row * stride, kWidth * sizeof(double));
  }
  std::memset(copy + end * kWidth, 0, kBlock * kWidth * sizeof(double));

  const Index stop = lesser(output.end, end + radius);
  for (Index row = greater(output.begin, first - radius); row < stop; row += kBlock) {
    const Index low = greater(-radius, first - row - (kBlock - 1));
    const Index high = lesser(radius, end - 1 - row);
    for (Index k = 0; k < kWidth; k += kLanes) {
      Doubles sums[kBlock] = {};
      slide(copy + (row + low) * kWidth + k, kWidth, taps + radius + low, 1, high - low + 1, sums);
      VOTEFIELD_UNROLL
      for (Index j = 0; j < kBlock; ++j) {
        if (row + j < stop) store(values + (row + j) * stride + k, sums[j]);
      }
    }
  }
}

void row(double* values, Range input, Range output, const double* taps, std::size_t filter_radius,
         double* scratch) {
  constexpr Index kSpan = kBlock * kLanes;
  const Index radius = filter_radius;
  Index first = input.begin / kLanes * kLanes, end = (input.end + kLanes - 1) / kLanes * kLanes;
  while (first < end && all(load(values + first) == 0.0)) first += kLanes;
  while (first < end && all(load(values + end - kLanes) == 0.0)) end -= kLanes;
  if (first == end) return;

  double* copy = scratch + kSpan - first;
  std::memset(scratch, 0, kSpan * sizeof(double));
  std::memcpy(copy + first, values + first, (end - first) * sizeof(double));
  std::memset(copy + end, 0, (kSpan + kLanes) * sizeof(double));

  const Index stop = lesser(output.end, end + radius);
  for (Index at = greater(output.begin, first - radius) / kLanes * kLanes; at < stop; at += kSpan) {
    const Index low = greater(-radius, first - at - (kSpan - 1));
    const Index high = lesser(radius, end - 1 - at);
    Doubles sums[kBlock] = {};
    // Taps one vector apart slide over whole vectors, as those of `columns` do.
    for (Index t = low; t < lesser(low + kLanes, high + 1); ++t) {
      slide(copy + at + t, kLanes, taps + radius + t, kLanes, (high - t) / kLanes + 1, sums);
    }
    VOTEFIELD_UNROLL
    for (Index j = 0; j < kBlock; ++j) {
      if (at + j * kLanes < stop) store(values + at + j * kLanes, sums[j]);
    }
  }
}

}  // namespace

const FilterKernels filter_kernels = {columns, row};

}  // namespace votefield::VOTEFIELD_ISA
