#include "motion/plane_kernels.hpp"

#include "base/simd.hpp"

namespace votefield::VOTEFIELD_ISA {
namespace {

using Index = std::ptrdiff_t;
constexpr Index kLanes = Floats::size;

void filter_line(const float* from, Index gap, const HalfTaps& taps, Index count, float* to) {
  for (Index x = 0; x < count; x += kLanes) {
    Floats sum = taps.at[0] * load(from + x);
    for (int k = 1; k <= taps.radius; ++k) {
      sum = fma(Floats(taps.at[k]), load(from + x - k * gap) + load(from + x + k * gap), sum);
    }
    store(to + x, sum);
  }
}

void filter(Band band, const float* from, HalfTaps taps, float* to, float* scratch) {
  for (Index y = band.begin; y < band.end; ++y) {
    filter_line(from + y * band.stride - kPlaneMargin, band.stride, taps, band.stride, scratch);
    filter_line(scratch + kPlaneMargin, 1, taps, band.columns, to + y * band.stride);
  }
}

VOTEFIELD_INLINE float between(const float* at, Index gap, const HalfTaps& taps) {
  float sum = 0;
  VOTEFIELD_UNROLL
  for (int k = 0; k < kHalvingTaps; ++k) sum += taps.at[k] * (at[-k * gap] + at[(k + 1) * gap]);
  return sum;
}

void halve(Band band, const float* from, Index from_stride, HalfTaps taps, float* __restrict to,
           float* __restrict scratch) {
  for (Index y = band.begin; y < band.end; ++y) {
    const float* row = from + 2 * y * from_stride - kPlaneMargin;
    for (Index x = 0; x < from_stride; ++x) scratch[x] = between(row + x, from_stride, taps);
    for (Index x = 0; x < band.columns; ++x) {
      to[y * band.stride + x] = between(scratch + kPlaneMargin + 2 * x, 1, taps);
    }
  }
}

void enlarge(Band band, const float* from, Index from_stride, float gain, float* __restrict to) {
  for (Index y = band.begin; y < band.end; ++y) {
    const float *near = from + y / 2 * from_stride, *far = near + (y % 2 * 2 - 1) * from_stride;
    const auto column = [&](Index x) { return gain / 16 * (3 * near[x] + far[x]); };
    for (Index x = 0; x < (band.columns + 1) / 2; ++x) {
      to[y * band.stride + 2 * x] = 3 * column(x) + column(x - 1);
      to[y * band.stride + 2 * x + 1] = 3 * column(x) + column(x + 1);
    }
  }
}

}  // namespace

const PlaneKernels plane_kernels = {filter, halve, enlarge};

}  // namespace votefield::VOTEFIELD_ISA
