#pragma once

#include <cstddef>

#include "base/simd.hpp"

namespace votefield::VOTEFIELD_ISA {

/// Adds taps[t * tap_step] times input t + j to sums[j], for t in [0, count). Each call of `next`
/// loads the next input. Successive taps share all inputs but one, which stay in registers.
template <class T, std::size_t Block, class Next>
VOTEFIELD_INLINE void slide_taps(Next next, const T* taps, std::ptrdiff_t tap_step,
                                 std::ptrdiff_t count, Vec<T> (&sums)[Block]) {
  Vec<T> window[Block];
  VOTEFIELD_UNROLL
  for (std::size_t j = 0; j < Block - 1; ++j) window[j] = next();
  for (;;) {
    VOTEFIELD_UNROLL
    for (std::size_t t = 0; t < Block; ++t) {
      if (count-- <= 0) return;
      window[(t + Block - 1) % Block] = next();
      const Vec<T> tap(*taps);
      VOTEFIELD_UNROLL
      for (std::size_t j = 0; j < Block; ++j) sums[j] = fma(tap, window[(t + j) % Block], sums[j]);
      taps += tap_step;
    }
  }
}

}  // namespace votefield::VOTEFIELD_ISA
