#include "blobs/line_kernels.hpp"

#include "base/simd_slide.hpp"

namespace votefield::VOTEFIELD_ISA {
namespace {

using std::size_t;
constexpr size_t kBlock = LineKernels::kBlock;

template <class T>
void across(const T* const* rows, const T* taps, size_t length, size_t width, T* out,
            size_t out_stride) {
  for (size_t x = 0; x < width; x += Vec<T>::size) {
    Vec<T> sums[kBlock] = {};
    const T* const* row = rows;
    const auto next = [&]() __attribute__((always_inline)) { return load(*row++ + x); };
    slide_taps(next, taps, 1, length, sums);
    VOTEFIELD_UNROLL
    for (size_t j = 0; j < kBlock; ++j) store(out + j * out_stride + x, sums[j]);
  }
}

// Loads that straddle cache lines are slow, so each serves several taps: phase r sums the taps
// r, r + kPhases, ... as if they were 0, kPhases, ..., and is moved into place afterwards.
template <class T>
constexpr size_t kPhases = Vec<T>::size < LineKernels::kTapMultiple ? 2 : LineKernels::kTapMultiple;

template <size_t Shift>
struct LanesFrom {
  static constexpr unsigned get(size_t lane, size_t) { return lane + Shift; }
};

template <size_t Shift, class T>
VOTEFIELD_INLINE Vec<T> shifted(Vec<T> low, Vec<T> high) {
  using Lane = xsimd::as_unsigned_integer_t<T>;
  return shuffle(low, high, xsimd::make_batch_constant<Lane, LanesFrom<Shift>>());
}

// Sums the phases of so many vectors. Each completes the one before it, whose phases `carried` has.
template <size_t Vectors, class T>
VOTEFIELD_INLINE void sum_stretch(const T* in, const T* taps, size_t length,
                                  Vec<T> (&carried)[kPhases<T>], T* out) {
  constexpr size_t kLanes = Vec<T>::size;
  Vec<T> sums[Vectors][kPhases<T>] = {};
  for (size_t t = 0; t < length; t += kPhases<T>) {
    VOTEFIELD_UNROLL
    for (size_t j = 0; j < Vectors; ++j) {
      const Vec<T> values = load(in + t + j * kLanes);
      VOTEFIELD_UNROLL
      for (size_t r = 0; r < kPhases<T>; ++r)
        sums[j][r] = fma(Vec<T>(taps[t + r]), values, sums[j][r]);
    }
  }
  VOTEFIELD_UNROLL
  for (size_t j = 0; j < Vectors; ++j) {
    Vec<T> sum = carried[0] + shifted<1>(carried[1], sums[j][1]);
    if constexpr (kPhases<T> == 4) {
      sum += shifted<2>(carried[2], sums[j][2]) + shifted<3>(carried[3], sums[j][3]);
    }
    store(out + j * kLanes - kLanes, sum);
    VOTEFIELD_UNROLL
    for (size_t r = 0; r < kPhases<T>; ++r) carried[r] = sums[j][r];
  }
}

template <class T>
void along(const T* in, const T* taps, size_t length, size_t width, T* out) {
  constexpr size_t kLanes = Vec<T>::size, kVectors = kLanes * sizeof(T) == 64 ? 4 : 8 / kPhases<T>;
  const size_t end = width + kPhases<T> - 1;
  Vec<T> carried[kPhases<T>] = {};
  size_t x = 0;
  for (; x + (kVectors - 1) * kLanes < end; x += kVectors * kLanes) {
    sum_stretch<kVectors>(in + x, taps, length, carried, out + x);
  }
  for (; x < end; x += kLanes) sum_stretch<1>(in + x, taps, length, carried, out + x);
  sum_stretch<1>(in, taps, 0, carried, out + x);
}

}  // namespace

const LineKernels line_kernels = {{across<float>, along<float>}, {across<double>, along<double>}};

}  // namespace votefield::VOTEFIELD_ISA
