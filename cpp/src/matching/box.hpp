#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

namespace votefield::matching {

using Index = std::ptrdiff_t;
/// (row, column)
using Pair = std::array<Index, 2>;

constexpr Pair operator+(const Pair& a, const Pair& b) { return {a[0] + b[0], a[1] + b[1]}; }
constexpr Pair operator-(const Pair& a, const Pair& b) { return {a[0] - b[0], a[1] - b[1]}; }
constexpr Index round_up(Index count, Index step) { return (count + step - 1) / step * step; }

/// Pixels or shifts from `low` up to, but without, `high`.
struct Box {
  Pair low{}, high{};

  Pair size() const { return high - low; }
  bool empty() const { return high[0] <= low[0] || high[1] <= low[1]; }
  Index area() const { return empty() ? 0 : size()[0] * size()[1]; }
  Box grown(const Pair& margin) const { return {low - margin, high + margin}; }
  /// All that this box covers when moved by any of `shifts`.
  Box swept(const Box& shifts) const { return {low + shifts.low, high + shifts.high - Pair{1, 1}}; }

  Box within(const Box& other) const {
    return {{std::max(low[0], other.low[0]), std::max(low[1], other.low[1])},
            {std::min(high[0], other.high[0]), std::min(high[1], other.high[1])}};
  }
  Box joined(const Box& other) const {
    if (empty() || other.empty()) return empty() ? other : *this;
    return {{std::min(low[0], other.low[0]), std::min(low[1], other.low[1])},
            {std::max(high[0], other.high[0]), std::max(high[1], other.high[1])}};
  }
};

}  // namespace votefield::matching
