#pragma once

#include "base/simd.hpp"

namespace votefield::VOTEFIELD_ISA {

/// Marks the first `count` lanes: those that lie within a row.
VOTEFIELD_INLINE Doubles::batch_bool_type lanes_below(std::ptrdiff_t count) {
  return lane_numbers<double>() < Doubles(static_cast<double>(count));
}

}  // namespace votefield::VOTEFIELD_ISA
