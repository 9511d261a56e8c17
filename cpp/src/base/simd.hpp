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
template <class T>
VOTEFIELD_INLINE void store_marked(T* to, Vec<T> values, typename Vec<T>::batch_bool_type keep) {
#if defined(__AVX512F__)
  if constexpr (sizeof(T) == 8) {
    store(to, Doubles(_mm512_maskz_compress_pd(keep, values)));
  } else {
    store(to, Floats(_mm512_maskz_compress_ps(keep, values)));
  }
#elif defined(__AVX2__)
  constexpr int kMasks = 1 << Vec<T>::size, kWordsPerLane = sizeof(T) / 4;
  struct Shuffles {
    alignas(32) std::int32_t words[kMasks][8];
  };
  static constexpr Shuffles kShuffles = [] {
    Shuffles shuffles{};
    for (int mask = 0; mask < kMasks; ++mask) {
      for (int word = 0, kept = 0; word < 8; ++word) {
        if (mask >> word / kWordsPerLane & 1) shuffles.words[mask][kept++] = word;
      }
    }
    return shuffles;
  }();
  const __m256i order = load(kShuffles.words[keep.mask()]);
  const Floats moved = _mm256_permutevar8x32_ps(xsimd::bitwise_cast<float>(values), order);
  store(to, xsimd::bitwise_cast<T>(moved));
#else
  T lanes[Vec<T>::size];
  store(lanes, values);
  const auto mask = keep.mask();
  for (std::size_t lane = 0; lane < Vec<T>::size; to += mask >> lane++ & 1) *to = lanes[lane];
#endif
}

}  // namespace votefield::VOTEFIELD_ISA
