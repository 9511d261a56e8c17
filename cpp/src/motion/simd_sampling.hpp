#pragma once

// Reading planes at moved positions, for *.simd.cpp files. Neighbours mostly move alike, so the
// lanes that share a whole shift are read with plain loads, one such group after another. That is
// several times faster than gathering.

#include "base/simd.hpp"
#include "motion/band.hpp"

namespace votefield::VOTEFIELD_ISA {

using Flags = Floats::batch_bool_type;
inline constexpr std::ptrdiff_t kFloatLanes = Floats::size;

/// Calls `visit(row, column, offset)` for each vector of the band.
template <class Visit>
VOTEFIELD_INLINE void for_vectors(const Band& band, const Visit& visit) {
  for (std::ptrdiff_t y = band.begin; y < band.end; ++y) {
    for (std::ptrdiff_t x = 0; x < band.columns; x += kFloatLanes) visit(y, x, y * band.stride + x);
  }
}

VOTEFIELD_INLINE Floats columns_from(std::ptrdiff_t column) {
  return lane_numbers<float>() + static_cast<float>(column);
}

/// Where a vector of pixels lands.
class Landing {
 public:
  VOTEFIELD_INLINE Landing(const Band& band, std::ptrdiff_t y, std::ptrdiff_t x, Floats vx,
                           Floats vy)
      : vx_(vx), vy_(vy), stride_(band.stride), at_(y * band.stride + x) {
    const Floats own = columns_from(x), to_x = own + vx, to_y = vy + static_cast<float>(y);
    const Floats columns(static_cast<float>(band.columns)), rows(static_cast<float>(band.rows));
    inside = (own < columns) & (to_x >= Floats(-0.5f)) & (to_x <= columns - 0.5f) &
             (to_y >= Floats(-0.5f)) & (to_y <= rows - 0.5f);
  }

  /// Calls `visit(lanes, offset, tx, ty)` for groups that cover the `wanted` lanes inside. `offset`
  /// is that of the first lane's cell. The fractions may lie `slack` outside 0 to 1.
  template <class Visit>
  VOTEFIELD_INLINE void for_groups(float slack, Flags wanted, const Visit& visit) const {
    const Floats whole_x = floor(vx_ + slack / 2), whole_y = floor(vy_ + slack / 2);
    float xs[kFloatLanes], ys[kFloatLanes];
    store(xs, whole_x);
    store(ys, whole_y);
    for (Flags left = inside & wanted; any(left);) {
      const int leader = __builtin_ctzll(left.mask());
      const Floats tx = vx_ - xs[leader], ty = vy_ - ys[leader];
      const Flags lanes = left & (max(abs(tx - 0.5f), abs(ty - 0.5f)) <= Floats(0.5f + slack));
      visit(lanes,
            at_ + static_cast<std::ptrdiff_t>(ys[leader]) * stride_ +
                static_cast<std::ptrdiff_t>(xs[leader]),
            tx, ty);
      left &= ~lanes;
    }
  }

  Flags inside;

 private:
  Floats vx_, vy_;
  std::ptrdiff_t stride_, at_;
};

VOTEFIELD_INLINE Floats bilinear(const float* cell, std::ptrdiff_t stride, Floats tx, Floats ty) {
  const Floats upper = fma(tx, load(cell + 1) - load(cell), load(cell));
  const Floats lower = fma(tx, load(cell + stride + 1) - load(cell + stride), load(cell + stride));
  return fma(ty, lower - upper, upper);
}

/// A spline's value and derivatives.
struct Sample {
  Floats value, dx, dy;
};

/// A cubic B-spline's piece goes on being accurate a little past its ends.
inline constexpr float kSplineSlack = 0.15f;

class SplineWeights {
 public:
  VOTEFIELD_INLINE SplineWeights(Floats tx, Floats ty) {
    fill(tx, values_[0], slopes_[0]);
    fill(ty, values_[1], slopes_[1]);
  }

  VOTEFIELD_INLINE Sample operator()(const float* cell, std::ptrdiff_t stride) const {
    Sample sum = {0.0f, 0.0f, 0.0f};
    VOTEFIELD_UNROLL
    for (int j = 0; j < 4; ++j) {
      Floats value(0.0f), slope(0.0f);
      VOTEFIELD_UNROLL
      for (int i = 0; i < 4; ++i) {
        const Floats coefficient = load(cell + (j - 1) * stride + i - 1);
        value = fma(values_[0][i], coefficient, value);
        slope = fma(slopes_[0][i], coefficient, slope);
      }
      sum = {fma(values_[1][j], value, sum.value), fma(values_[1][j], slope, sum.dx),
             fma(slopes_[1][j], value, sum.dy)};
    }
    return sum;
  }

 private:
  static VOTEFIELD_INLINE void fill(Floats t, Floats (&values)[4], Floats (&slopes)[4]) {
    const Floats s = 1.0f - t, tt = t * t, ss = s * s;
    values[0] = ss * s * (1.0f / 6);
    values[1] = fma(tt, 0.5f * t - 1.0f, Floats(2.0f / 3));
    values[2] = fma(ss, 0.5f * s - 1.0f, Floats(2.0f / 3));
    values[3] = tt * t * (1.0f / 6);
    slopes[0] = -0.5f * ss;
    slopes[1] = 1.5f * tt - 2.0f * t;
    slopes[2] = 2.0f * s - 1.5f * ss;
    slopes[3] = 0.5f * tt;
  }

  Floats values_[2][4], slopes_[2][4];
};

/// The spline at its own pixels.
VOTEFIELD_INLINE Sample spline_at(const float* pixel, std::ptrdiff_t stride) {
  Floats values[3], slopes[3];
  VOTEFIELD_UNROLL
  for (int j = 0; j < 3; ++j) {
    const float* at = pixel + (j - 1) * stride;
    values[j] = fma(Floats(4.0f), load(at), load(at - 1) + load(at + 1));
    slopes[j] = load(at + 1) - load(at - 1);
  }
  return {fma(Floats(4.0f), values[1], values[0] + values[2]) * (1.0f / 36),
          fma(Floats(4.0f), slopes[1], slopes[0] + slopes[2]) * (1.0f / 12),
          (values[2] - values[0]) * (1.0f / 12)};
}

/// 1 / sqrt(x) to about 12 bits or better.
VOTEFIELD_INLINE Floats rough_rsqrt(Floats x) {
#ifdef __SSE2__
  return xsimd::rsqrt(x);
#else
  return 1.0f / sqrt(x);
#endif
}

/// From `own` to the colour at `at`.
template <int Colors>
VOTEFIELD_INLINE Floats color_distance(const ColorPlanes& colors, std::ptrdiff_t at,
                                       const Floats* own) {
  if constexpr (Colors == 1) return abs(load(colors.at[0] + at) - own[0]);
  Floats square(1e-12f);
  VOTEFIELD_UNROLL
  for (int c = 0; c < Colors; ++c) {
    const Floats difference = load(colors.at[c] + at) - own[c];
    square = fma(difference, difference, square);
  }
  return square * rough_rsqrt(square);
}

}  // namespace votefield::VOTEFIELD_ISA
