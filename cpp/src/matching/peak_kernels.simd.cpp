#include "matching/peak_kernels.hpp"

#include "base/simd.hpp"

namespace votefield::VOTEFIELD_ISA {
namespace {

using Index = std::ptrdiff_t;
using Flags = Floats::batch_bool_type;
constexpr Index kLanes = Floats::size;
constexpr float kNone = -2;  // below every score

// Walks down one vector of columns.
class Scan {
 public:
  VOTEFIELD_INLINE Scan(const float* first_row, Index stride, Index columns)
      : at_(first_row - stride),
        stride_(stride),
        wanted_(lane_numbers<float>() < Floats(static_cast<float>(columns))) {
    read();
    before_ = around_;
    read();
  }

  /// The current row's scores where they are peaks, and kNone elsewhere. It then moves down.
  VOTEFIELD_INLINE Floats next() {
    const Floats score = middle_, before = max(before_, left_), right = right_;
    before_ = around_;
    read();
    const Flags peaks = wanted_ & (score > before) & (score >= max(right, around_));
    return select(peaks, score, Floats(kNone));
  }

 private:
  VOTEFIELD_INLINE void read() {
    left_ = load(at_ - 1), middle_ = load(at_), right_ = load(at_ + 1);
    around_ = max(max(left_, middle_), right_);
    at_ += stride_;
  }

  const float* at_;
  const Index stride_;
  const Flags wanted_;
  Floats before_, left_, middle_, right_, around_;
};

struct Candidates {
  Floats scores, places;

  VOTEFIELD_INLINE Candidates or_better(const Candidates& other) const {
    return {max(scores, other.scores), select(other.scores > scores, other.places, places)};
  }
};

struct Partner {
  static constexpr unsigned get(unsigned lane, unsigned) { return lane ^ 1; }
};
struct Even {
  static constexpr bool get(unsigned lane, unsigned) { return lane % 2 == 0; }
};

VOTEFIELD_INLINE Candidates better_of_pairs(const Candidates& given) {
  constexpr auto kPartners = xsimd::make_batch_constant<std::uint32_t, Partner>();
  return given.or_better({swizzle(given.scores, kPartners), swizzle(given.places, kPartners)});
}

// Two rows of two columns hold at most one peak, so four vectors of scores fill one of candidates.
template <bool Wide>
std::size_t list_columns(Layout range, const float* surface, const std::uint32_t* row_codes,
                         const std::uint32_t* column_codes, float* scores, float* places) {
  Scan scans[2] = {{surface, range.stride, range.columns},
                   {surface + Wide * kLanes, range.stride, range.columns - kLanes}};
  std::size_t count = 0;
  for (Index row = 0; row < range.rows; row += 2) {
    const auto two_rows = [&](int side) __attribute__((always_inline)) {
      const auto places_in = [&](Index y) {
        return xsimd::bitwise_cast<float>(load(column_codes + side * kLanes) | row_codes[y]);
      };
      const Candidates upper = {scans[side].next(), places_in(row)};
      return row + 1 == range.rows ? upper
                                   : upper.or_better({scans[side].next(), places_in(row + 1)});
    };
    Candidates found = two_rows(0);
    if constexpr (Wide) {
      constexpr auto kEven = xsimd::make_batch_bool_constant<float, Even>();
      const Candidates left = better_of_pairs(found), right = better_of_pairs(two_rows(1));
      found = {select(kEven, left.scores, right.scores), select(kEven, left.places, right.places)};
    }
    const Flags peaks = found.scores > Floats(kNone);
    store_marked(scores + count, found.scores, peaks);
    store_marked(places + count, found.places, peaks);
    count += xsimd::count(peaks);
  }
  return count;
}

std::size_t list(Layout range, const float* surface, const std::uint32_t* row_codes,
                 const std::uint32_t* column_codes, float* scores, float* places) {
  std::size_t count = 0;
  for (Index column = 0; column < range.columns; column += 2 * kLanes) {
    const Layout rest = {range.rows, range.columns - column, range.stride};
    const auto some = rest.columns > kLanes ? list_columns<true> : list_columns<false>;
    count += some(rest, surface + column, row_codes, column_codes + column, scores + count,
                  places + count);
  }
  return count;
}

// The least of the maxima of four disjoint sets is at most the fourth best score.
std::size_t thin(std::size_t count, float* scores, float* places) {
  using Four = float __attribute__((vector_size(16)));
  const Floats none(kNone);
  store(scores + count, none);
  Four highest = {kNone, kNone, kNone, kNone}, more;
  for (std::size_t i = 0; i < count; i += kLanes) {
    VOTEFIELD_UNROLL
    for (Index lane = 0; lane < kLanes; lane += 4) {
      __builtin_memcpy(&more, scores + i + lane, sizeof(more));
      highest = more > highest ? more : highest;
    }
  }
  float bound = highest[0];
  for (int i = 1; i < 4; ++i) bound = highest[i] < bound ? highest[i] : bound;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < count; i += kLanes) {
    const Floats score = load(scores + i);
    const Flags keep = (score >= Floats(bound)) & (score > none);
    store_marked(scores + kept, score, keep);
    store_marked(places + kept, load(places + i), keep);
    kept += xsimd::count(keep);
  }
  return kept;
}

void fit(PeakBatch& batch, std::size_t count) {
  const Floats zero(0), one(1);
  for (std::size_t i = 0; i < count; i += kLanes) {
    const Floats centre = load(batch.centre + i);
    Floats sides[2][2];
    Flags known[2], gaussian = centre > Floats(0.02f);
    for (int axis = 0; axis < 2; ++axis) {
      const Floats before = load(batch.before[axis] + i), after = load(batch.after[axis] + i);
      known[axis] = min(before, after) > Floats(kNone);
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
      sign = select(sides[axis][1] >= sides[axis][0] - kScoreRounding, sign, -sign);
    }
    const Floats corner = load(batch.corner + i);
    const Flags tilted =
        known[0] & known[1] & (corner > select(gaussian, 0.02f * centre, Floats(kNone)));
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

const PeakKernels peak_kernels = {list, thin, fit};

}  // namespace votefield::VOTEFIELD_ISA
