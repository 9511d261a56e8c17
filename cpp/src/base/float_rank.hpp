#pragma once

#include <bit>
#include <cstdint>

namespace votefield {

/// An integer that orders as the float does.
constexpr std::uint32_t rank_of(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return bits ^ (-(bits >> 31) | 1u << 31);
}

}  // namespace votefield
