#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/memory.hpp"
#include "votefield/points.hpp"
#include "voting/strided.hpp"

namespace votefield {

/// Rows are numbered in 32 bits.
inline constexpr std::size_t kMaxRows = 2'000'000'000;

struct Box {
  std::vector<double> low, high;
};

/// Points with their bounding box. The rows are borrowed unless `storage` holds them.
struct Cloud {
  PointsView rows;
  Box box;
  bool finite = true;
  Buffer<double> storage;

  explicit Cloud(PointsView borrowed);

  /// Owns rows that `fill(begin, end, first value of row begin)` writes, a piece at a time.
  Cloud(std::size_t count, std::size_t dim,
        const std::function<void(std::size_t, std::size_t, double*)>& fill);

  /// Owns a copy of the rows `chosen`.
  Cloud(PointsView all, std::span<const std::uint32_t> chosen);

  Strided strided() const { return {rows.data, rows.dim, 1}; }
};

/// Refuses NaN and infinity, saying where they are in the argument `name`.
void require_finite(PointsView rows, const char* name);

/// A point in the midst of the data that outliers do not move: each axis's median in a sample.
std::vector<double> typical_point(PointsView rows);

}  // namespace votefield
