#include "motion/vote_kernels.hpp"

#include "base/simd_exp.hpp"
#include "motion/simd_sampling.hpp"

namespace votefield::VOTEFIELD_ISA {
namespace {

using Index = std::ptrdiff_t;

constexpr float kMostHalvings = 22;  // of a vote, by colour
constexpr float kHiddenTrust = 0.05f;
constexpr float kMedianPrecision = 0.2f;  // of the bandwidth
constexpr float kSlopeBandwidth = 0.6f, kSteepestSlope = 0.5f;
constexpr float kSlopeInertia = 4.5f;  // squared pixels a voter, which hold a slope that has few

// Velocities are relative to the pixel's own.
struct Vote {
  Floats weight, x, y;
};

VOTEFIELD_INLINE Floats biweight(Floats dx, Floats dy, Floats inverse_square) {
  const Floats inside = max(fnma(fma(dx, dx, dy * dy), inverse_square, Floats(1)), Floats(0));
  return inside * inside;
}

VOTEFIELD_INLINE Floats add_if(Flags wanted, Floats sum, Floats more) {
#ifdef __AVX512F__
  return _mm512_mask_add_ps(sum, wanted, sum, more);
#else
  return sum + select(wanted, more, Floats(0));
#endif
}

// The weighted median of each component, by bisection. Starting there spares trying every vote
// for the densest.
VOTEFIELD_INLINE Vote median(const Vote* votes, int count, Floats total, Floats reach,
                             float precision) {
  Floats x(0.0f), y(0.0f);
  const Floats half = 0.5f * total;
  // Each lane stops by its own reach, so that its result does not depend on the others.
  for (Floats step = min(0.5f * reach, Floats(0x1p30f)); any(step > Floats(precision));
       step *= 0.5f) {
    Floats below[2][2] = {{0.0f, 0.0f}, {0.0f, 0.0f}};
    for (int j = 0; j < count; j += 2) {
      VOTEFIELD_UNROLL
      for (int i = 0; i < 2; ++i) {
        below[0][i] = add_if(votes[j + i].x < x, below[0][i], votes[j + i].weight);
        below[1][i] = add_if(votes[j + i].y < y, below[1][i], votes[j + i].weight);
      }
    }
    const Floats move = select(step > Floats(precision), step, Floats(0));
    x += select(below[0][0] + below[0][1] < half, move, -move);
    y += select(below[1][0] + below[1][1] < half, move, -move);
  }
  return {total, x, y};
}

// The votes at one vector of pixels.
class Poll {
 public:
  template <int Colors>
  VOTEFIELD_INLINE void gather(const Electorate& electorate, const Ballot& ballot,
                               ColorPlanes colors, const float* trust, const float* nearness,
                               FlowPlanes flow, SlopePlanes slopes, Index at, Index stride) {
    const Floats vx = load(flow.x + at), vy = load(flow.y + at);
    const Floats xx = load(slopes.across.x + at), xy = load(slopes.down.x + at);
    const Floats yx = load(slopes.across.y + at), yy = load(slopes.down.y + at);
    Floats own[Colors], sum(0.0f), longest(0.0f);
    for (int c = 0; c < Colors; ++c) own[c] = load(colors.at[c] + at);
    const Floats shunned =
        ballot.nearness_rate * max(1.0f - load(trust + at) * (1 / kHiddenTrust), Floats(0));
    count_ = electorate.count;
    for (int j = 0; j < count_; ++j) {
      const Electorate::Voter& voter = electorate.voters[j];
      const Index from = at + voter.dy * stride + voter.dx;
      const Floats fade = max(color_distance<Colors>(colors, from, own) * -ballot.color_rate -
                                  shunned * load(nearness + from),
                              Floats(-kMostHalvings));
      const Floats dx(static_cast<float>(voter.dx)), dy(static_cast<float>(voter.dy));
      const Vote vote = {load(trust + from) * exp2_of<2>(fade + voter.log2_weight),
                         load(flow.x + from) - fma(xx, dx, fma(xy, dy, vx)),
                         load(flow.y + from) - fma(yx, dx, fma(yy, dy, vy))};
      votes_[j] = vote;
      sum += vote.weight;
      longest = max(longest, max(abs(vote.x), abs(vote.y)));
    }
    votes_[count_] = {0.0f, 0.0f, 0.0f};
    total_ = sum, reach_ = longest;
  }

  VOTEFIELD_INLINE Vote mode(const Ballot& ballot) const {
    const Floats narrowness(1 / (ballot.bandwidth * ballot.bandwidth)), zero(0.0f);
    Vote mode = {zero, zero, zero};
    if (ballot.from_median)
      mode = median(votes_, count_, total_, reach_, kMedianPrecision * ballot.bandwidth);
    for (int step = 0; step < ballot.steps; ++step) {
      Vote sum = {fma(total_, Floats(1e-6f), Floats(1e-20f)), zero, zero};
      for (int j = 0; j < count_; ++j) {
        const Floats dx = votes_[j].x - mode.x, dy = votes_[j].y - mode.y;
        const Floats weight = votes_[j].weight * biweight(dx, dy, narrowness);
        sum = {sum.weight + weight, fma(weight, dx, sum.x), fma(weight, dy, sum.y)};
      }
      mode = {sum.weight, mode.x + sum.x / sum.weight, mode.y + sum.y / sum.weight};
    }
    return mode;
  }

  // Least squares among the votes near the mode, whatever their colour.
  VOTEFIELD_INLINE void fit_slopes(const Electorate& electorate, const Vote& mode, float rate,
                                   const float* trust, SlopePlanes slopes, Index at,
                                   Index stride) const {
    const Floats zero(0.0f), narrowness(1 / (kSlopeBandwidth * kSlopeBandwidth));
    Floats n(1e-20f), sx = zero, sy = zero, sxx = zero, sxy = zero, syy = zero;
    Floats sums[2] = {zero, zero}, along_x[2] = {zero, zero}, along_y[2] = {zero, zero};
    for (int j = 0; j < count_; ++j) {
      const Electorate::Voter& voter = electorate.voters[j];
      const Floats dx(static_cast<float>(voter.dx)), dy(static_cast<float>(voter.dy));
      const Floats offsets[2] = {votes_[j].x - mode.x, votes_[j].y - mode.y};
      const Floats w = load(trust + at + voter.dy * stride + voter.dx) *
                       biweight(offsets[0], offsets[1], narrowness);
      const Floats wx = w * dx, wy = w * dy;
      n += w, sx += wx, sy += wy;
      sxx = fma(wx, dx, sxx), sxy = fma(wx, dy, sxy), syy = fma(wy, dy, syy);
      for (int i = 0; i < 2; ++i) {
        sums[i] = fma(w, offsets[i], sums[i]);
        along_x[i] = fma(wx, offsets[i], along_x[i]), along_y[i] = fma(wy, offsets[i], along_y[i]);
      }
    }
    const Floats mx = sx / n, my = sy / n, held(kSlopeInertia * static_cast<float>(count_));
    sxx = fnma(mx, sx, sxx) + held, sxy = fnma(mx, sy, sxy), syy = fnma(my, sy, syy) + held;
    const Floats scale = rate / fms(sxx, syy, sxy * sxy), most(kSteepestSlope);
    const auto correct = [&](int i, float* across, float* down) {
      const Floats bx = fnma(mx, sums[i], along_x[i]), by = fnma(my, sums[i], along_y[i]);
      store(across + at, clip(fma(scale, fms(syy, bx, sxy * by), load(across + at)), -most, most));
      store(down + at, clip(fma(scale, fms(sxx, by, sxy * bx), load(down + at)), -most, most));
    };
    correct(0, slopes.across.x, slopes.down.x);
    correct(1, slopes.across.y, slopes.down.y);
  }

 private:
  Vote votes_[Electorate::kMost + 1];
  int count_ = 0;
  Floats total_, reach_;
};

void settle(Band band, const Electorate& electorate, const Ballot& ballot, ColorPlanes colors,
            const float* trust, const float* nearness, FlowPlanes flow, SlopePlanes slopes,
            FlowPlanes settled) {
  Poll poll;
  for_vectors(band, [&](Index, Index, Index at) {
    if (colors.count == 1) {
      poll.gather<1>(electorate, ballot, colors, trust, nearness, flow, slopes, at, band.stride);
    } else {
      poll.gather<3>(electorate, ballot, colors, trust, nearness, flow, slopes, at, band.stride);
    }
    const Vote mode = poll.mode(ballot);
    store(settled.x + at, load(flow.x + at) + mode.x);
    store(settled.y + at, load(flow.y + at) + mode.y);
    if (ballot.slope_rate > 0)
      poll.fit_slopes(electorate, mode, ballot.slope_rate, trust, slopes, at, band.stride);
  });
}

}  // namespace

const VoteKernels vote_kernels = {settle};

}  // namespace votefield::VOTEFIELD_ISA
