#pragma once

// Vector types and helpers for *.simd.cpp files.

#include <cstddef>
#include <cstdint>
#include <type_traits>

// GCC 12 takes the deliberately undefined operands in its own AVX-512 intrinsics for mistakes.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <xsimd/xsimd.hpp>
#pragma GCC diagnostic pop

#include "base/isa.hpp"

#define VOTEFIELD_INLINE inline __attribute__((always_inline))
#define VOTEFIELD_UNROLL _Pragma("GCC unroll 16")

namespace votefield::VOTEFIELD_ISA {

template <class T>
using Vec = xsimd::batch<T>;
using Doubles = Vec<double>;
using Floats = Vec<float>;

template <class T>
VOTEFIELD_INLINE Vec<T> load(const T* from) {
  return Vec<T>::load_unaligned(from);
}

template <class T>
VOTEFIELD_INLINE void store(T* to, Vec<T> values) {
  values.store_unaligned(to);
}

/// (0, 1, 2, ...)
template <class T>
VOTEFIELD_INLINE Vec<T> lane_numbers() {
  static constexpr T kNumbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load(kNumbers);
}

/// Stores the lanes that `keep` marks side by side. It may write a whole vector.
VOTEFIELD_INLINE void store_marked(double* to, Doubles values, Doubles::batch_bool_type keep) {
#if defined(__AVX512F__)
  store(to, Doubles(_mm512_maskz_compress_pd(keep, values)));
#elif defined(__AVX2__)
  struct Shuffles {
    alignas(32) std::int32_t halves[16][8];
  };
  static constexpr Shuffles kShuffles = [] {
    Shuffles shuffles{};
    for (int mask = 0; mask < 16; ++mask) {
      for (int half = 0, kept = 0; half < 8; ++half) {
        if (mask >> half / 2 & 1) shuffles.halves[mask][kept++] = half;
      }
    }
    return shuffles;
  }();
  const __m256i order = load(kShuffles.halves[keep.mask()]);
  store(to, Doubles(_mm256_castps_pd(_mm256_permutevar8x32_ps(_mm256_castpd_ps(values), order))));
#else
  double lanes[Doubles::size];
  store(lanes, values);
  const auto mask = keep.mask();
  for (std::size_t lane = 0; lane < Doubles::size; to += mask >> lane++ & 1) *to = lanes[lane];
#endif
}

}  // namespace votefield::VOTEFIELD_ISA
