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

}  // namespace votefield::VOTEFIELD_ISA
