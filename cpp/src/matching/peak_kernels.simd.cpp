#include "matching/peak_kernels.hpp"

#include "base/simd.hpp"

namespace votefield::VOTEFIELD_ISA {
namespace {

using Index = std::ptrdiff_t;
using Flags = Floats::batch_bool_type;
constexpr Index kLanes = Floats::size;

std::size_t list(Layout range, const float* surface, const std::uint32_t* row_codes,
                 const std::uint32_t* column_codes, float* scores, float* places) {
  std::size_t count = 0;
  for (Index column = 0; column < range.columns; column += kLanes) {
    const Flags wanted = lane_numbers<float>() < Floats(static_cast<float>(range.columns - column));
    const Vec<std::uint32_t> codes = load(column_codes + column);
    const float* at = surface + column - range.stride;
    Floats above = max(max(load(at - 1), load(at)), load(at + 1));
    at += range.stride;
    Floats left = load(at - 1), middle = load(at), right = load(at + 1);
    for (Index row = 0; row < range.rows; ++row) {
      at += range.stride;
      const Floats next_left = load(at - 1), next_middle = load(at), next_right = load(at + 1);
      const Floats below = max(max(next_left, next_middle), next_right);
      const Flags peaks = wanted & (middle > max(above, left)) & (middle >= max(right, below));
      store_marked(scores + count, middle, peaks);
      store_marked(places + count, xsimd::bitwise_cast<float>(codes | row_codes[row]), peaks);
      count += xsimd::count(peaks);
      above = max(max(left, middle), right);
      left = next_left, middle = next_middle, right = next_right;
    }
  }
  return count;
}

void fit(PeakBatch& batch, std::size_t count) {
  const Floats zero(0), one(1);
  for (std::size_t i = 0; i < count; i += kLanes) {
    const Floats centre = load(batch.centre + i);
    Floats sides[2][2];
    Flags known[2], gaussian = centre > zero;
    for (int axis = 0; axis < 2; ++axis) {
      const Floats before = load(batch.before[axis] + i), after = load(batch.after[axis] + i);
      known[axis] = min(before, after) > Floats(-2);
      sides[axis][0] = select(known[axis], before, centre);
      sides[axis][1] = select(known[axis], after, centre);
      gaussian &= min(sides[axis][0], sides[axis][1]) > 0.02f * centre;
    }
    const auto drop_to = [&](Floats score) {
      return select(gaussian, -log(select(gaussian, score / centre, one)), centre - score);
    };

    // The model falls by d'Hd / 2 - g'd at an offset d.
    Floats slopes[2], curvatures[2], nearer = zero, sign = one;
    for (int axis = 0; axis < 2; ++axis) {
      const Floats before = drop_to(sides[axis][0]), after = drop_to(sides[axis][1]);
      slopes[axis] = 0.5f * (before - after);
      curvatures[axis] = select(known[axis], max(before + after, Floats(1e-12f)), one);
      nearer += min(before, after);
      sign = select(sides[axis][1] >= sides[axis][0], sign, -sign);
    }
    const Floats corner = load(batch.corner + i);
    const Flags tilted =
        known[0] & known[1] & (corner > select(gaussian, 0.02f * centre, Floats(-2)));
    const Floats most_tilt = 0.95f * sqrt(curvatures[0] * curvatures[1]);
    const Floats tilt = select(
        tilted,
        clip(sign * (drop_to(select(tilted, corner, centre)) - nearer), -most_tilt, most_tilt),
        zero);
    const Floats determinant = fms(curvatures[0], curvatures[1], tilt * tilt);
    Floats offsets[2];
    for (int axis = 0; axis < 2; ++axis) {
      offsets[axis] =
          fms(curvatures[1 - axis], slopes[axis], tilt * slopes[1 - axis]) / determinant;
    }

    // No score exceeds 1, so a peak that is already near 1 cannot be far off.
    const Floats rise = 0.5f * fma(slopes[0], offsets[0], slopes[1] * offsets[1]);
    const Floats room = max(-drop_to(one), zero);
    const Floats scale = select(rise > room, sqrt(room / rise), one);
    for (int axis = 0; axis < 2; ++axis) {
      store(batch.offset[axis] + i, clip(scale * offsets[axis], Floats(-0.499f), Floats(0.499f)));
    }
  }
}

}  // namespace

const PeakKernels peak_kernels = {list, fit};

}  // namespace votefield::VOTEFIELD_ISA
