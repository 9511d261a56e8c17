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

// The scratch of one pass.
struct Columns {
  explicit Columns(const FourierPass& of)
      : pass(of),
        values(reinterpret_cast<Complex*>(of.scratch)),
        other(values + of.layout.rows),
        sums(other + of.layout.rows) {}

  void read(SplitComplex from, Index at) {
    for (Index row = 0; row < pass.layout.rows; ++row, at += pass.layout.stride) {
      values[row] = {load(from.real + at), load(from.imaginary + at)};
    }
  }

  void transform() {
    for (Index length = pass.layout.rows, count = 1; length > 1;) {
      const int radix = length % 4 == 0 ? 4 : length % 2 == 0 ? 2 : length % 3 == 0 ? 3 : 5;
      const auto step = radix == 4   ? split<4>
                        : radix == 2 ? split<2>
                        : radix == 3 ? split<3>
                                     : split<5>;
      step(length, count, pass.roots, values, other);
      trade(other);
      length /= radix;
      count *= radix;
    }
  }

  const Complex& wanted(Index row) const { return values[pass.skipped + row]; }

  void write(SplitComplex to, Index column) const {
    for (Index row = 0; row < pass.kept; row += kLanes) {
      const Index at = column * pass.to_stride + row;
      store_turned(&wanted(row), &Complex::re, to.real + at, pass.to_stride);
      store_turned(&wanted(row), &Complex::im, to.imaginary + at, pass.to_stride);
    }
  }

  void trade(Complex*& with) {
    Complex* const held = with;
    with = values;
    values = held;
  }

  const FourierPass& pass;
  Complex *values, *other, *sums;
};

VOTEFIELD_INLINE Doubles gains_from(const Padded& plane, Index column) {
  const Doubles columns = lane_numbers<double>() + static_cast<double>(column);
  return select(columns < Doubles(static_cast<double>(plane.layout.columns)), Doubles(plane.gain),
                Doubles(0));
}

struct Reversed {
  static constexpr unsigned get(unsigned lane, unsigned lanes) { return lanes - 1 - lane; }
};

void forward(const FourierPass& pass, Padded first, Padded second, SplitComplex to) {
  constexpr auto kReversed = xsimd::make_batch_constant<std::uint64_t, Reversed>();
  Columns columns(pass);
  const Index rows = pass.layout.rows;
  for (Index column = 0; column < pass.layout.columns; column += kLanes) {
    const Index mirrored = pass.layout.columns - kLanes - column;
    const Index first_rows = column < first.layout.columns ? first.layout.rows : 0;
    const Index second_rows = mirrored < second.layout.columns ? second.layout.rows : 0;
    const Doubles first_gains = gains_from(first, column),
                  second_gains = gains_from(second, mirrored);
    for (Index row = 0; row < rows; ++row) {
      columns.values[row].re =
          row < first_rows ? first_gains * load(first.values + row * first.layout.stride + column)
                           : Doubles(0);
      columns.values[rows - 1 - row].im =
          row < second_rows
              ? swizzle(second_gains * load(second.values + row * second.layout.stride + mirrored),
                        kReversed)
              : Doubles(0);
    }
    columns.transform();
    columns.write(to, column);
  }
}

void square(const FourierPass& pass, SplitComplex from, Index count, Index gap, SplitComplex to) {
  Columns columns(pass);
  for (Index column = 0; column < pass.layout.columns; column += kLanes) {
    for (Index array = 0; array < count; ++array) {
      columns.read(from, array * gap + column);
      columns.transform();
      for (Index row = 0; row < pass.layout.rows; ++row) {
        const Complex squared = columns.values[row] * columns.values[row];
        columns.sums[row] = array ? columns.sums[row] + squared : squared;
      }
    }
    columns.trade(columns.sums);
    columns.transform();
    columns.write(to, column);
  }
}

void finish(const FourierPass& pass, SplitComplex from, double gain, double* to) {
  Columns columns(pass);
  for (Index column = 0; column < pass.layout.columns; column += kLanes) {
    columns.read(from, column);
    columns.transform();
    for (Index row = 0; row < pass.kept; ++row) {
      store(to + row * pass.to_stride + column, gain * columns.wanted(row).im);
    }
  }
}

}  // namespace

const FourierKernels fourier_kernels = {forward, square, finish};

}  // namespace votefield::VOTEFIELD_ISA
