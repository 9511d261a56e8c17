#include "motion/compare_kernels.hpp"

#include "motion/simd_sampling.hpp"

namespace votefield::VOTEFIELD_ISA {
namespace {

using Index = std::ptrdiff_t;

// A difference's variance is the noise, plus these shares of the squared gradient and of the
// squared difference between the frames' gradients.
constexpr float kFitBlur = 0.013f, kMisfitBlur = 0.04f, kDisagreement = 0.035f;
// The penalty on a squared error of so many variances: quadratic, then linear, then levelling off.
// Mostly a pixel's features stand or fall together.
constexpr float kQuadraticBelow = 0.65f, kOutlierRate = 0.04f, kJointShare = 0.75f;
// The resampled frame's noise varies with the fraction of a pixel, so its gradient would pull
// towards half pixels if it had an equal share.
constexpr float kOtherShare = 0.35f;
// A misfit is one half at kHalfMisfit variances, and kUnknownMisfit where there is nothing to
// compare.
constexpr float kHalfMisfit = 5, kUnknownMisfit = 0.5f;
constexpr float kSameFlow = 0.4f;  // pixels

// Both frames' features at a vector of pixels.
template <int Count>
struct Pairs {
  VOTEFIELD_INLINE Pairs(const Band& band, const Comparison& frames, Index y, Index x, Floats vx,
                         Floats vy, Flags wanted = Flags(true)) {
    const Index at = y * band.stride + x;
    VOTEFIELD_UNROLL
    for (int k = 0; k < Count; ++k) other[k] = own[k] = spline_at(frames.own[k] + at, band.stride);
    Landing(band, y, x, vx, vy)
        .for_groups(
            kSplineSlack, wanted,
            [&](Flags lanes, Index cell, Floats tx, Floats ty) __attribute__((always_inline)) {
              const SplineWeights weights(tx, ty);
              usable =
                  select(lanes, bilinear(frames.other_usable + cell, band.stride, tx, ty), usable);
              VOTEFIELD_UNROLL
              for (int k = 0; k < Count; ++k) {
                const Sample sample = weights(frames.other[k] + cell, band.stride);
                other[k] = {
                    select(lanes, frames.gain * sample.value + frames.offset[k], other[k].value),
                    select(lanes, frames.gain * sample.dx, other[k].dx),
                    select(lanes, frames.gain * sample.dy, other[k].dy)};
              }
            });
    usable = clip(usable, Floats(0), load(frames.own_usable + at));
  }

  Sample own[Count], other[Count];
  Floats usable = 0.0f;
};

VOTEFIELD_INLINE Floats squared_gradient(const Sample& sample) {
  return fma(sample.dx, sample.dx, sample.dy * sample.dy);
}

template <int Count>
void linearize(Band band, const Comparison& frames, FlowPlanes flow, const float* weight,
               Equations equations) {
  for_vectors(band, [&](Index y, Index x, Index at) {
    const Floats vx = load(flow.x + at), vy = load(flow.y + at);
    const Pairs<Count> pairs(band, frames, y, x, vx, vy);
    Floats precisions[Count], errors[Count], total(0.0f);
    VOTEFIELD_UNROLL
    for (int k = 0; k < Count; ++k) {
      const Sample &own = pairs.own[k], &other = pairs.other[k];
      const Floats gradient = 0.5f * (squared_gradient(own) + squared_gradient(other));
      const Floats apart = squared_gradient({0.0f, own.dx - other.dx, own.dy - other.dy});
      precisions[k] = 1.0f / (frames.noise[k] + kFitBlur * gradient + kDisagreement * apart);
      const Floats difference = other.value - own.value;
      errors[k] = difference * difference * precisions[k];
      total += errors[k];
    }
    total *= 1.0f / Count;
    const Floats shared = pairs.usable * load(weight + at) / (1.0f + kOutlierRate * total);
    Floats xx(0.0f), xy(0.0f), yy(0.0f), bx(0.0f), by(0.0f);
    VOTEFIELD_UNROLL
    for (int k = 0; k < Count; ++k) {
      const Sample &own = pairs.own[k], &other = pairs.other[k];
      const Floats dx = own.dx + kOtherShare * (other.dx - own.dx),
                   dy = own.dy + kOtherShare * (other.dy - own.dy);
      const Floats w =
          shared * precisions[k] *
          rough_rsqrt(kQuadraticBelow + kJointShare * total + (1 - kJointShare) * errors[k]);
      const Floats target = own.value - other.value;
      xx = fma(w * dx, dx, xx), xy = fma(w * dx, dy, xy), yy = fma(w * dy, dy, yy);
      bx = fma(w * dx, target, bx), by = fma(w * dy, target, by);
    }
    store(equations.xx + at, xx), store(equations.xy + at, xy), store(equations.yy + at, yy);
    store(equations.x + at, bx), store(equations.y + at, by);
  });
}

template <int Count>
void misfit(Band band, const Comparison& frames, FlowPlanes flow, FlowPlanes known,
            const float* known_misfits, float* misfits) {
  for_vectors(band, [&](Index y, Index x, Index at) {
    const Floats vx = load(flow.x + at), vy = load(flow.y + at);
    const Flags fresh =
        known_misfits
            ? abs(vx - load(known.x + at)) + abs(vy - load(known.y + at)) >= Floats(kSameFlow)
            : Flags(true);
    const Floats old = known_misfits ? load(known_misfits + at) : Floats(0);
    if (none(fresh)) return store(misfits + at, old);

    const Pairs<Count> pairs(band, frames, y, x, vx, vy, fresh);
    Floats total(0.0f);
    VOTEFIELD_UNROLL
    for (int k = 0; k < Count; ++k) {
      const Floats difference = pairs.other[k].value - pairs.own[k].value;
      total += difference * difference /
               (frames.noise[k] + kMisfitBlur * squared_gradient(pairs.own[k]));
    }
    const Floats share = total / (total + kHalfMisfit * Count);
    store(misfits + at,
          select(fresh, fma(pairs.usable, share - kUnknownMisfit, Floats(kUnknownMisfit)), old));
  });
}

template <int Count>
Index sample(Band band, const Comparison& frames, Index gap, FlowPlanes flow, Index length,
             float* samples) {
  Index count = 0;
  for (Index y = band.begin, x = y * 7 % (gap / kSampleRun) * kSampleRun; x < band.columns;
       x += gap) {
    for (Index column = x; column < x + kSampleRun && column < band.columns;
         column += kFloatLanes) {
      const Index at = y * band.stride + column;
      const Pairs<Count> pairs(band, frames, y, column, load(flow.x + at), load(flow.y + at));
      // Clipped or blank areas say nothing about the noise elsewhere.
      const Flags kept =
          (pairs.usable > Floats(0.5f)) & (squared_gradient(pairs.own[0]) > Floats(1e-8f));
      VOTEFIELD_UNROLL
      for (int k = 0; k < Count; ++k) {
        float* to = samples + 2 * k * length + count;
        store_marked(to, pairs.own[k].value, kept);
        store_marked(to + length, pairs.other[k].value, kept);
      }
      count += xsimd::count(kept);
    }
  }
  return count;
}

void round_trip(Band band, FlowPlanes flow, FlowPlanes back, float* misses) {
  for_vectors(band, [&](Index y, Index x, Index at) {
    const Floats vx = load(flow.x + at), vy = load(flow.y + at);
    Floats miss(__builtin_inff());
    Landing(band, y, x, vx, vy)
        .for_groups(0.1f, Flags(true), [&](Flags lanes, Index cell, Floats, Floats) {
          // A blend of the four pixels' velocities would be nobody's at an edge of the flow.
          for (const Index corner : {cell, cell + 1, cell + band.stride, cell + band.stride + 1}) {
            const Floats dx = vx + load(back.x + corner), dy = vy + load(back.y + corner);
            miss = select(lanes, min(miss, fma(dx, dx, dy * dy)), miss);
          }
        });
    store(misses + at, miss);
  });
}

void keep_better(Band band, const float* score, FlowPlanes candidate, float* best,
                 FlowPlanes chosen) {
  for_vectors(band, [&](Index, Index, Index at) {
    const Flags better = load(score + at) < load(best + at);
    if (none(better)) return;
    store(best + at, min(load(score + at), load(best + at)));
    store(chosen.x + at, select(better, load(candidate.x + at), load(chosen.x + at)));
    store(chosen.y + at, select(better, load(candidate.y + at), load(chosen.y + at)));
  });
}

template <auto Grey, auto Color, class Result, class... Rest>
Result for_features(Band band, const Comparison& frames, Rest... rest) {
  return (frames.count == kGreyFeatures ? Grey : Color)(band, frames, rest...);
}

}  // namespace

const CompareKernels compare_kernels = {
    for_features<linearize<kGreyFeatures>, linearize<kMaxFeatures>>, misfit<kGreyFeatures>,
    for_features<sample<kGreyFeatures>, sample<kMaxFeatures>>, round_trip, keep_better};

}  // namespace votefield::VOTEFIELD_ISA
