#pragma once

// The kernels' profiles on blocks of vectors, for *.simd.cpp files.

#include <numbers>

#include "base/simd_exp.hpp"
#include "voting/tile_kernels.hpp"

namespace votefield::VOTEFIELD_ISA {

/// Voters summed together: enough independent chains to hide latency, few enough for the registers.
inline constexpr std::size_t kBlock = Doubles::size >= 8 ? 8 : 4;

template <class T, class Function>
VOTEFIELD_INLINE void apply(Vec<T> (&block)[kBlock], const Function& function) {
  VOTEFIELD_UNROLL
  for (std::size_t j = 0; j < kBlock; ++j) block[j] = function(block[j]);
}

#define VOTEFIELD_EACH(x) [&](auto x) __attribute__((always_inline))

template <class T>
VOTEFIELD_INLINE void apply_exp2(Vec<T> (&block)[kBlock], int degree) {
  constexpr auto& kDegrees = Tile::kDegrees;
  if (degree == kDegrees[0]) {
    apply<T>(block, VOTEFIELD_EACH(x) { return exp2_of<kDegrees[0], T>(x); });
  } else if (degree == kDegrees[1] || std::is_same_v<T, float>) {
    apply<T>(block, VOTEFIELD_EACH(x) { return exp2_of<kDegrees[1], T>(x); });
  } else if (degree == kDegrees[2]) {
    apply<T>(block, VOTEFIELD_EACH(x) { return exp2_of<kDegrees[2], T>(x); });
  } else {
    apply<T>(block, VOTEFIELD_EACH(x) { return exp2_of<kDegrees[3], T>(x); });
  }
}

/// With r = sqrt(u): cos(pi r / 2) / (1 - u), which keeps its digits near the edge, or for `slope`
/// the cosine kernel's g = (pi / 2) sin(pi r / 2) / r. Both are power series in u.
constexpr Polynomial<double, 10> cosine_series(bool slope) {
  constexpr int kTerms = 16;
  constexpr long double kQuarterTurn = std::numbers::pi_v<long double> / 2;
  long double cosine[kTerms] = {1};
  for (int k = 1; k < kTerms; ++k) {
    cosine[k] = -cosine[k - 1] * kQuarterTurn * kQuarterTurn / (2 * k * (2 * k - 1));
  }
  Polynomial<double, 10> series{};
  for (int k = 0; k <= 10; ++k) {
    long double tail = 0;
    for (int j = kTerms - 1; j > k; --j) tail += cosine[j];
    series.coefficients[k] = static_cast<double>(slope ? -2 * (k + 1) * cosine[k + 1] : -tail);
  }
  return series;
}

template <bool Slope>
inline constexpr auto kCosine = cosine_series(Slope);

/// Replaces each u by k(u), or for `Slope` by g = -2 k'(u), taken as zero at a kernel's tip.
template <bool Slope>
VOTEFIELD_INLINE void apply_profile(Doubles (&block)[kBlock], const Tile& tile) {
  const Doubles zero(0.0), one(1.0), edge(tile.edge);
  const auto inside = [&](const auto& profile) __attribute__((always_inline)) {
    apply<double>(block, VOTEFIELD_EACH(u) { return select(u < edge, profile(u), zero); });
  };
  const auto exp_of_minus = VOTEFIELD_EACH(decay) {
    return min((tile.boost - decay) * std::numbers::log2e, zero);
  };
  switch (tile.kernel) {
    case Kernel::gaussian:
      apply<double>(block, VOTEFIELD_EACH(u) { return exp_of_minus(0.5 * u); });
      return apply_exp2<double>(block, tile.degree);
    case Kernel::epanechnikov:
      return inside(VOTEFIELD_EACH(u) { return Slope ? Doubles(2.0) : one - u; });
    case Kernel::biweight:
      return inside(VOTEFIELD_EACH(u) { return (Slope ? Doubles(4.0) : one - u) * (one - u); });
    case Kernel::tophat:
      return inside([&](Doubles) { return Slope ? zero : one; });
    case Kernel::linear:
      return inside(VOTEFIELD_EACH(u) {
        return Slope ? select(u > zero, one / sqrt(u), zero) : one - sqrt(u);
      });
    case Kernel::cosine:
      return inside(
          VOTEFIELD_EACH(u) { return Slope ? kCosine<Slope>(u) : kCosine<Slope>(u) * (one - u); });
    case Kernel::exponential: {
      Doubles distances[kBlock];
      VOTEFIELD_UNROLL
      for (std::size_t j = 0; j < kBlock; ++j)
        block[j] = exp_of_minus(distances[j] = sqrt(block[j]));
      apply_exp2<double>(block, tile.degree);
      VOTEFIELD_UNROLL
      for (std::size_t j = 0; j < kBlock; ++j) {
        if (Slope) block[j] = select(distances[j] > zero, block[j] / distances[j], zero);
      }
    }
  }
}

}  // namespace votefield::VOTEFIELD_ISA
