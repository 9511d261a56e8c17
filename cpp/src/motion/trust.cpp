#include "motion/trust.hpp"

#include <cmath>

#include "motion/filters.hpp"

namespace votefield::flow {
namespace {

constexpr float kDoubtful = 0.42f;  // pixels by which a round trip misses, or the flow converges
constexpr float kLeastTrust = 0.003f, kLeastTexture = 0.01f;
constexpr float kHiddenMiss = 1.5f, kHiddenMisfit = 0.15f;

void measure_misses(const Flow& flow, const Flow& back, const Plane& misses) {
  misses.size().for_bands(
      [&](const Band& band) { compare_kernels().round_trip(band, flow, back, misses.data()); });
}

// The error that the frames' noise leaves, given the texture around each pixel.
void measure_looseness(const Estimate& estimate, Workspace& work, const Plane& looseness) {
  estimate.size().for_bands([&](const Band& band) {
    compare_kernels().linearize(band, estimate.frames, estimate.flow, estimate.trust.data(),
                                work.equations());
  });
  for (std::size_t k = 0; k < 3; ++k) {
    work.scratch[k].extend();
    filter(work.scratch[k], gaussian_taps(2.8f), work.scratch[3]);
    std::swap(work.scratch[k], work.scratch[3]);
  }

  estimate.size().for_pixels(
      [=, sums = work.equations(), to = looseness.data()](Index, Index, Index at) {
        const float across = sums.xx[at] + kLeastTexture, down = sums.yy[at] + kLeastTexture;
        to[at] = std::sqrt((across + down) / std::max(across * down - sums.xy[at] * sums.xy[at],
                                                      kLeastTexture * kLeastTexture));
      });
}

}  // namespace

void update_trust(Estimate& estimate, const Flow& back, Workspace& work) {
  measure_misses(estimate.flow, back, work.scratch[0]);
  const float* misses = work.scratch[0].data();
  const float* presence = estimate.picture->presence.data();
  const FlowPlanes flow = estimate.flow;
  const Index stride = estimate.size().stride();
  estimate.size().for_pixels([=, trust = estimate.trust.data()](Index, Index, Index at) {
    const float divergence =
        flow.x[at + 1] - flow.x[at - 1] + flow.y[at + stride] - flow.y[at - stride];
    const float squeeze = 0.5f * (divergence - std::abs(divergence));
    const float doubt = 1 + (misses[at] + squeeze * squeeze) / (kDoubtful * kDoubtful);
    trust[at] = presence[at] * presence[at] / (doubt * doubt) + kLeastTrust;
  });
}

Verdict judge(Estimate&& estimate, const Flow& back, Workspace& work) {
  const Size size = estimate.size();
  const Plane &looseness = work.next.x, &misses = work.next.y, &signs = work.scratch[0],
              &spread = work.scratch[1];
  measure_looseness(estimate, work, looseness);
  measure_misses(estimate.flow, back, misses);

  // Misses of the round trip, and breaks in the flow, mark errors at and around them.
  const FlowPlanes flow = estimate.flow;
  const SlopePlanes slopes = estimate.slopes();
  const auto miss_at = [squares = misses.data()](Index at) {
    return std::sqrt(std::min(squares[at], 16.0f));
  };
  size.for_pixels([=, to = signs.data(), stride = size.stride()](Index, Index, Index at) {
    const auto broken = [&](const float* values, Index gap, const float* slope) {
      return std::abs(values[at + gap] - values[at - gap] - 2 * slope[at]);
    };
    const float breaks = broken(flow.x, 1, slopes.across.x) + broken(flow.y, 1, slopes.across.y) +
                         broken(flow.x, stride, slopes.down.x) +
                         broken(flow.y, stride, slopes.down.y);
    to[at] = miss_at(at) / 2 + breaks;
  });
  signs.extend();
  filter(signs, gaussian_taps(1.5f), spread);

  Verdict verdict = {std::move(estimate.flow), std::move(estimate.across), std::move(estimate.down),
                     Plane(size), Plane(size)};
  size.for_pixels([&](Index, Index, Index at) {
    const float error =
        spread[at] + 0.3f * miss_at(at) + 0.1f * work.mean_misfits[at] + 0.15f * looseness[at];
    verdict.confidence[at] = 1 / (1 + error);
    verdict.hidden[at] = (miss_at(at) > kHiddenMiss) && (work.mean_misfits[at] > kHiddenMisfit);
  });
  return verdict;
}

}  // namespace votefield::flow
