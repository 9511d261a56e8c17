#include "motion/relax_kernels.hpp"

#include "base/simd_exp.hpp"
#include "motion/simd_sampling.hpp"

namespace votefield::VOTEFIELD_ISA {
namespace {

using Index = std::ptrdiff_t;

// A link halves with each such difference of colour, down to kLeastLink.
constexpr float kColorEdge = 12, kLeastLink = 0.075f;
// Beyond this many pixels of strain, the penalty goes from linear to logarithmic.
constexpr float kBroken = 0.9f;
constexpr float kCrossShare = 0.4f;  // of the strain along the other axis

// By how much the flow's change along a link departs from its slope.
VOTEFIELD_INLINE Floats strain(const float* flow, const float* slope, Index gap) {
  return load(flow + gap) - load(flow) - 0.5f * (load(slope) + load(slope + gap));
}

void link(Band band, ColorPlanes colors, float edge_clarity, FlowPlanes flow, SlopePlanes slopes,
          float stiffness, float elastic, LinkPlanes links) {
  for_vectors(band, [&](Index y, Index x, Index at) {
    Floats own[kMaxColors] = {};
    for (int c = 0; c < colors.count; ++c) own[c] = load(colors.at[c] + at);
    const auto broken = [&](Index gap, FlowPlanes slope) {
      const Floats dx = strain(flow.x + at, slope.x + at, gap),
                   dy = strain(flow.y + at, slope.y + at, gap);
      return fma(dx, dx, dy * dy);
    };
    const auto strength = [&](Index gap, Floats strained) {
      const Floats alike =
          exp2_of<3>(-edge_clarity / kColorEdge *
                     (colors.count == 1 ? color_distance<1>(colors, at + gap, own)
                                        : color_distance<3>(colors, at + gap, own)));
      return stiffness * (alike + kLeastLink) *
             rough_rsqrt((strained + elastic * elastic) *
                         (1.0f + strained * (1 / (kBroken * kBroken))));
    };
    const Floats across = broken(1, slopes.across), down = broken(band.stride, slopes.down);
    const Floats columns = columns_from(x), last(static_cast<float>(band.columns - 1));
    store(links.across + at,
          select(columns < last, strength(1, across + kCrossShare * down), Floats(0)));
    store(links.down + at, select((columns <= last) & Flags(y + 1 < band.rows),
                                  strength(band.stride, down + kCrossShare * across), Floats(0)));
  });
}

void invert(Band band, LinkPlanes links, FlowPlanes flow, SlopePlanes slopes, Damping damping,
            Equations equations, FlowPlanes step) {
  for_vectors(band, [&](Index, Index x, Index at) {
    const Index above = at - band.stride;
    const Floats left = load(links.across + at - 1), right = load(links.across + at);
    const Floats up = load(links.down + above), down = load(links.down + at);
    const auto pull = [&](const float* values, const float* across, const float* along) {
      return right * strain(values + at, across + at, 1) -
             left * strain(values + at - 1, across + at - 1, 1) +
             down * strain(values + at, along + at, band.stride) -
             up * strain(values + above, along + above, band.stride);
    };
    store(equations.x + at, load(equations.x + at) + pull(flow.x, slopes.across.x, slopes.down.x));
    store(equations.y + at, load(equations.y + at) + pull(flow.y, slopes.across.y, slopes.down.y));
    const Floats held = left + right + up + down;
    const Floats xx = load(equations.xx + at) + held + damping.xx,
                 yy = load(equations.yy + at) + held + damping.yy;
    const Floats xy = load(equations.xy + at) + damping.xy;
    const Floats scale = select(columns_from(x) < Floats(static_cast<float>(band.columns)),
                                1.0f / max(fms(xx, yy, xy * xy), 1e-4f * xx * yy), Floats(0));
    store(equations.xx + at, yy * scale), store(equations.xy + at, -xy * scale),
        store(equations.yy + at, xx * scale);
    store(step.x + at, Floats(0)), store(step.y + at, Floats(0));
  });
}

void sweep(Band band, int color, LinkPlanes links, Equations equations, FlowPlanes step) {
  constexpr float kOver = 1.8f;
  static constexpr float kRates[17] = {kOver, 0,     kOver, 0,     kOver, 0,     kOver, 0,    kOver,
                                       0,     kOver, 0,     kOver, 0,     kOver, 0,     kOver};
  const Floats rate = load(kRates + ((band.begin + color) & 1));
  const Index stride = band.stride, first = band.begin * stride;
  // The left neighbours are read before the store that overlaps them, which they would wait for.
  Floats left_x = load(step.x + first - 1), left_y = load(step.y + first - 1);
  for (Index at = first; at < first + band.columns; at += kFloatLanes) {
    const Floats left = load(links.across + at - 1), right = load(links.across + at);
    const Floats up = load(links.down + at - stride), down = load(links.down + at);
    const auto pull = [&](const float* values, Floats before, const float* own) {
      return fma(left, before, fma(right, load(values + 1), load(own))) +
             fma(up, load(values - stride), down * load(values + stride));
    };
    const Floats x = pull(step.x + at, left_x, equations.x + at),
                 y = pull(step.y + at, left_y, equations.y + at);
    left_x = load(step.x + at + kFloatLanes - 1), left_y = load(step.y + at + kFloatLanes - 1);
    const Floats xy = load(equations.xy + at), old_x = load(step.x + at), old_y = load(step.y + at);
    const Floats new_x = fma(load(equations.xx + at), x, xy * y),
                 new_y = fma(load(equations.yy + at), y, xy * x);
    store(step.x + at, fma(rate, new_x - old_x, old_x));
    store(step.y + at, fma(rate, new_y - old_y, old_y));
  }
}

void advance(Band band, const float* step, float longest, float reach, float* flow) {
  for_vectors(band, [&](Index, Index, Index at) {
    const Floats moved = load(flow + at) + clip(load(step + at), Floats(-longest), Floats(longest));
    store(flow + at, clip(moved, Floats(-reach), Floats(reach)));
  });
}

}  // namespace

const RelaxKernels relax_kernels = {link, invert, sweep, advance};

}  // namespace votefield::VOTEFIELD_ISA
