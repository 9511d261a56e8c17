#include "matching/fourier_kernels.hpp"

#include "base/simd.hpp"

// Stockham's self-sorting transform, with one column in each lane.

namespace votefield::VOTEFIELD_ISA {
namespace {

using Index = std::ptrdiff_t;
constexpr Index kLanes = Doubles::size;

struct Complex {
  Doubles re, im;
};
VOTEFIELD_INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
VOTEFIELD_INLINE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
VOTEFIELD_INLINE Complex operator*(double a, Complex b) { return {a * b.re, a * b.im}; }
VOTEFIELD_INLINE Complex operator*(Complex a, Complex b) {
  return {fms(a.re, b.re, a.im * b.im), fma(a.re, b.im, a.im * b.re)};
}

// plus = a - ib and minus = a + ib
VOTEFIELD_INLINE void turn(Complex a, Complex b, Complex& plus, Complex& minus) {
  plus = {a.re + b.im, a.im - b.re};
  minus = {a.re - b.im, a.im + b.re};
}

template <int Radix>
VOTEFIELD_INLINE void butterfly(Complex (&x)[Radix]) {
  if constexpr (Radix == 2) {
    const Complex difference = x[0] - x[1];
    x[0] = x[0] + x[1];
    x[1] = difference;
  } else if constexpr (Radix == 3) {
    const Complex sum = x[1] + x[2];
    turn(x[0] - 0.5 * sum, 0.86602540378443864676 * (x[1] - x[2]), x[1], x[2]);
    x[0] = x[0] + sum;
  } else if constexpr (Radix == 4) {
    const Complex even = x[0] + x[2], odd = x[1] + x[3];
    turn(x[0] - x[2], x[1] - x[3], x[1], x[3]);
    x[0] = even + odd;
    x[2] = even - odd;
  } else {
    constexpr double kCos1 = 0.30901699437494742410, kCos2 = -0.80901699437494742410;
    constexpr double kSin1 = 0.95105651629515357212, kSin2 = 0.58778525229247312917;
    const Complex a = x[1] + x[4], b = x[2] + x[3], c = x[1] - x[4], d = x[2] - x[3];
    turn(x[0] + kCos1 * a + kCos2 * b, kSin1 * c + kSin2 * d, x[1], x[4]);
    turn(x[0] + kCos2 * a + kCos1 * b, kSin2 * c - kSin1 * d, x[2], x[3]);
    x[0] = x[0] + a + b;
  }
}

// Splits each of `count` interleaved transforms of `length` values into `Radix` shorter ones.
template <int Radix>
void split(Index length, Index count, const double* roots, const Complex* from, Complex* to) {
  const Index shorter = length / Radix;
  for (Index p = 0; p < shorter; ++p) {
    Complex twiddles[Radix];
    VOTEFIELD_UNROLL
    for (int k = 1; k < Radix; ++k) {
      twiddles[k] = {roots[2 * k * p * count], roots[2 * k * p * count + 1]};
    }
    for (Index q = 0; q < count; ++q) {
      Complex x[Radix];
      VOTEFIELD_UNROLL
      for (int k = 0; k < Radix; ++k) x[k] = from[q + count * (p + k * shorter)];
      butterfly<Radix>(x);
      VOTEFIELD_UNROLL
      for (int k = 0; k < Radix; ++k) {
        to[q + count * (Radix * p + k)] = k && p ? x[k] * twiddles[k] : x[k];
      }
    }
  }
}

void store_turned(const Complex* values, Doubles Complex::* part, double* to, Index stride) {
  Doubles block[kLanes];
  VOTEFIELD_UNROLL
  for (Index i = 0; i < kLanes; ++i) block[i] = values[i].*part;
  // Each round interleaves the two halves, and log2(lanes) rounds transpose.
  VOTEFIELD_UNROLL
  for (Index round = 1; round < kLanes; round *= 2) {
    Doubles mixed[kLanes];
    VOTEFIELD_UNROLL
    for (Index i = 0; i < kLanes / 2; ++i) {
      mixed[2 * i] = zip_lo(block[i], block[i + kLanes / 2]);
      mixed[2 * i + 1] = zip_hi(block[i], block[i + kLanes / 2]);
    }
    VOTEFIELD_UNROLL
    for (Index i = 0; i < kLanes; ++i) block[i] = mixed[i];
  }
  VOTEFIELD_UNROLL
  for (Index i = 0; i < kLanes; ++i) store(to + i * stride, block[i]);
}

void transform_columns(Layout layout, SplitComplex from, const double* roots, Index kept,
                       SplitComplex to, Index to_stride, double* scratch) {
  for (Index column = 0; column < layout.columns; column += kLanes) {
    Complex *values = reinterpret_cast<Complex*>(scratch), *other = values + layout.rows;
    for (Index row = 0, at = column; row < layout.rows; ++row, at += layout.stride) {
      values[row] = {load(from.real + at), load(from.imaginary + at)};
    }
    for (Index length = layout.rows, count = 1; length > 1;) {
      const int radix = length % 4 == 0 ? 4 : length % 2 == 0 ? 2 : length % 3 == 0 ? 3 : 5;
      const auto pass = radix == 4   ? split<4>
                        : radix == 2 ? split<2>
                        : radix == 3 ? split<3>
                                     : split<5>;
      pass(length, count, roots, values, other);
      Complex* const done = other;
      other = values;
      values = done;
      length /= radix;
      count *= radix;
    }
    for (Index row = 0; row < kept; row += kLanes) {
      const Index at = column * to_stride + row;
      store_turned(values + row, &Complex::re, to.real + at, to_stride);
      store_turned(values + row, &Complex::im, to.imaginary + at, to_stride);
    }
  }
}

void add_squares(SplitComplex values, Index count, bool add, SplitComplex sums) {
  for (Index i = 0; i < count; i += kLanes) {
    const Complex value = {load(values.real + i), load(values.imaginary + i)};
    Complex sum = value * value;
    if (add) sum = sum + Complex{load(sums.real + i), load(sums.imaginary + i)};
    store(sums.real + i, sum.re);
    store(sums.imaginary + i, sum.im);
  }
}

}  // namespace

const FourierKernels fourier_kernels = {transform_columns, add_squares};

}  // namespace votefield::VOTEFIELD_ISA
