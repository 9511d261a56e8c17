#include "motion/depth.hpp"

#include <cmath>
#include <vector>

namespace votefield::flow {
namespace {

constexpr Index kBins = 64, kSamples = 4000;

constexpr float kRarest = 16;  // times rarer than the most common velocity

// Bins are a pixel wide. Velocities far apart may share a bin, which only makes the guess worse.
Index bin_of(float velocity) { return static_cast<Index>(velocity + 1024.5f) & (kBins - 1); }

}  // namespace

void guess_nearness(const Flow& flow, const Plane& nearness) {
  const Size size = nearness.size();
  const auto gap = static_cast<Index>(std::sqrt(size.area() / kSamples + 1));
  std::vector<float> bins(kBins * kBins);
  for (Index y = 0; y < size.rows; y += gap) {
    for (Index x = 0; x < size.columns; x += gap) {
      const Index row = bin_of(flow.y.row(y)[x]), column = bin_of(flow.x.row(y)[x]);
      for (Index dy = -1; dy <= 1; ++dy) {
        for (Index dx = -1; dx <= 1; ++dx) {
          bins[((row + dy) & (kBins - 1)) * kBins + ((column + dx) & (kBins - 1))] += 1;
        }
      }
    }
  }
  const float most = std::ranges::max(bins);
  for (float& bin : bins) bin = bin * kRarest > most ? std::log(most / bin) / std::log(kRarest) : 1;
  const FlowPlanes velocities = flow;
  size.for_pixels([=, to = nearness.data(), table = bins.data()](Index, Index, Index at) {
    to[at] = table[bin_of(velocities.y[at]) * kBins + bin_of(velocities.x[at])];
  });
  nearness.extend();
}

}  // namespace votefield::flow
