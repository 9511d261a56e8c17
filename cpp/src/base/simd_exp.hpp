#pragma once

// 2^x for x <= 0 (or barely above), to an accuracy that the caller chooses.

#include "base/simd.hpp"

namespace votefield::VOTEFIELD_ISA {

template <class T, int Degree>
struct Polynomial {
  T coefficients[Degree + 1];

  VOTEFIELD_INLINE Vec<T> operator()(Vec<T> x) const {
    Vec<T> sum(coefficients[Degree]);
    VOTEFIELD_UNROLL
    for (int k = Degree - 1; k >= 0; --k) sum = fma(sum, x, Vec<T>(coefficients[k]));
    return sum;
  }
};

/// 2^x on [middle - 1/2, middle + 1/2]: its Taylor series, economised with Chebyshev polynomials.
template <class T, int Degree>
constexpr Polynomial<T, Degree> exp2_polynomial(long double middle) {
  constexpr int kTerms = 24;
  constexpr long double kLn2 = 0.693147180559945309417232121458176568L;
  long double series[kTerms] = {}, chebyshev[kTerms][kTerms] = {{1}, {0, 1}};  // in 2 (x - middle)
  long double term = 1;
  for (int k = 0; k < kTerms; term *= middle * kLn2 / ++k) series[0] += term;
  for (int k = 1; k < kTerms; ++k) series[k] = series[k - 1] * kLn2 / (2 * k);
  for (int n = 2; n < kTerms; ++n) {
    for (int k = 0; k <= n; ++k) {
      chebyshev[n][k] = (k ? 2 * chebyshev[n - 1][k - 1] : 0) - chebyshev[n - 2][k];
    }
  }
  for (int n = kTerms - 1; n > Degree; --n) {
    const long double share = series[n] / chebyshev[n][n];
    for (int k = 0; k <= n; ++k) series[k] -= share * chebyshev[n][k];
  }
  long double powers[Degree + 1] = {};
  for (int n = Degree; n >= 0; --n) {
    for (int k = Degree; k >= 0; --k) {
      powers[k] = (k ? 2 * powers[k - 1] : series[n]) - 2 * middle * powers[k];
    }
  }
  Polynomial<T, Degree> result{};
  for (int k = 0; k <= Degree; ++k) result.coefficients[k] = static_cast<T>(powers[k]);
  return result;
}

/// Relative error: 1.6e-4 at degree 3, 1.6e-7 at 5, 1.6e-12 at 8, rounding at 11. Doubles may be
/// flushed to zero below 2^-1022. Floats stop at 2^-100, which keeps slow subnormals away.
template <int Degree, class T>
VOTEFIELD_INLINE Vec<T> exp2_of(Vec<T> x) {
  constexpr bool kFloat = std::is_same_v<T, float>;
  if constexpr (kFloat) x = max(x, Vec<T>(-100));
#ifdef __AVX512DQ__
  static constexpr auto kFraction = exp2_polynomial<T, Degree>(0.5);
  constexpr int kFloor = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;
  if constexpr (kFloat) {
    return _mm512_scalef_ps(kFraction(_mm512_reduce_ps(x, kFloor)), x);
  } else {
    return _mm512_scalef_pd(kFraction(_mm512_reduce_pd(x, kFloor)), x);
  }
#else
  static constexpr auto kFraction = exp2_polynomial<T, Degree>(0);
  using Bits = std::conditional_t<kFloat, std::uint32_t, std::uint64_t>;
  // Adding this rounds x, and leaves the biased exponent of its power of two in the low bits.
  const Vec<T> magic(kFloat ? T(0x1.8p23 + 127) : T(0x1.8p52 + 1023));
  if constexpr (!kFloat) x = max(x, Vec<T>(-1023));
  const Vec<T> shifted = x + magic;
  const auto power = xsimd::bitwise_cast<Bits>(shifted) << (kFloat ? 23 : 52);
  return kFraction(x - (shifted - magic)) * xsimd::bitwise_cast<T>(power);
#endif
}

}  // namespace votefield::VOTEFIELD_ISA
