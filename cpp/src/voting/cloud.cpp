#include "voting/cloud.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/parallel.hpp"
#include "base/require.hpp"
#include "voting/row_kernels.hpp"

namespace votefield {
namespace {

using Fill = std::function<void(std::size_t, std::size_t, double*)>;

// Bounds each piece right after it is filled, while it is still in the cache.
void fill_and_bound(Cloud& cloud, const Fill& fill) {
  constexpr std::size_t kValuesPerPiece = 1 << 15;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::size_t count = cloud.rows.count, dim = cloud.rows.dim;
  const std::size_t grain = ceil_div(kValuesPerPiece, dim), pieces = ceil_div(count, grain);
  std::vector<double> corners(pieces * 2 * dim);
  std::vector<char> finite(pieces);
  parallel_ranges(count, grain, [&](std::size_t begin, std::size_t end) {
    if (fill) fill(begin, end, &cloud.storage[begin * dim]);
    double* low = &corners[begin / grain * 2 * dim];
    finite[begin / grain] =
        row_kernels().bounds({cloud.rows[begin], end - begin, dim}, low, low + dim);
  });
  cloud.box = {std::vector(dim, kInfinity), std::vector(dim, -kInfinity)};
  for (std::size_t piece = 0; piece < pieces; ++piece) {
    cloud.finite &= finite[piece];
    for (std::size_t k = 0; k < dim; ++k) {
      cloud.box.low[k] = std::min(cloud.box.low[k], corners[2 * piece * dim + k]);
      cloud.box.high[k] = std::max(cloud.box.high[k], corners[(2 * piece + 1) * dim + k]);
    }
  }
}

}  // namespace

Cloud::Cloud(PointsView borrowed) : rows(borrowed) { fill_and_bound(*this, nullptr); }

Cloud::Cloud(std::size_t count, std::size_t dim, const Fill& fill) : storage(count * dim) {
  rows = {storage.data(), count, dim};
  fill_and_bound(*this, fill);
}

Cloud::Cloud(PointsView all, std::span<const std::uint32_t> chosen)
    : Cloud(chosen.size(), all.dim, [&](std::size_t begin, std::size_t end, double* out) {
        for (std::size_t i = begin; i < end; ++i) {
          for (std::size_t k = 0; k < all.dim; ++k) *out++ = all[chosen[i]][k];
        }
      }) {}

void require_finite(PointsView rows, const char* name) {
  const auto refuse_any = [&](const char* what, bool (*is_bad)(double)) {
    std::size_t bad = 0, first = 0;
    for (std::size_t row = rows.count; row-- > 0;) {
      if (std::any_of(rows[row], rows[row + 1], is_bad)) ++bad, first = row;
    }
    require(bad == 0, name, " has ", what, " in ", bad, bad == 1 ? " row" : " rows",
            " (first: row ", first, "). Drop or fill them first.");
  };
  refuse_any("NaN", [](double value) { return std::isnan(value); });
  refuse_any("infinity", [](double value) { return std::isinf(value); });
}

std::vector<double> typical_point(PointsView rows) {
  std::array<double, 15> sample;
  const std::size_t size = std::min(sample.size(), rows.count);
  std::vector<double> point(rows.dim);
  for (std::size_t k = 0; k < rows.dim; ++k) {
    for (std::size_t i = 0; i < size; ++i) {
      const double value = rows[(2 * i + 1) * rows.count / (2 * size)][k];
      sample[i] = std::isnan(value) ? 0 : value;  // NaN is refused later, and cannot be ordered
    }
    std::nth_element(sample.begin(), sample.begin() + size / 2, sample.begin() + size);
    point[k] = sample[size / 2];
  }
  return point;
}

}  // namespace votefield
