#include "segmentation/context.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "segmentation/pixel_kernels.hpp"

namespace votefield {
namespace {

using std::size_t;

constexpr int kRounds = 24;
constexpr double kReach = 70;     // in cells, where there is no contrast
constexpr float kInertia = 0.2f;  // without it, two regions alone would swap histograms for ever
constexpr size_t kGrain = 256;

// Each region's ballots, the first being its own from the round before.
struct Electorate {
  std::vector<size_t> starts;
  Buffer<Ballot> ballots;
  std::vector<float> own_weights;
};

Electorate weigh_neighbours(const RegionGraph& graph, std::span<const std::int64_t> sizes,
                            double cell_side) {
  Electorate result{std::vector<size_t>(sizes.size() + 1, 1),
                    Buffer<Ballot>(sizes.size() + 2 * graph.borders.size()),
                    std::vector<float>(sizes.size())};
  auto& starts = result.starts;
  starts.back() = 0;
  for (const Border& border : graph.borders) ++starts[border.first], ++starts[border.second];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  size_t visited = 0;
  for (const Border& border : graph.borders) {
    if (++visited % (1 << 18) == 0) checkpoint();
    const auto weight = static_cast<float>(kReach * kReach * cell_side * border.length) *
                        std::exp(-2 * border_contrast(border));
    result.ballots[--starts[border.first]] = {border.second, weight};
    result.ballots[--starts[border.second]] = {border.first, weight};
  }
  for (std::uint32_t region = 0; region < sizes.size(); ++region) {
    result.ballots[--starts[region]] = {region, kInertia};
  }
  parallel_ranges(sizes.size(), 16 * kGrain, [&](size_t begin, size_t end) {
    for (size_t region = begin; region < end; ++region) {
      const std::span others(&result.ballots[starts[region]] + 1,
                             starts[region + 1] - starts[region] - 1);
      auto total = static_cast<double>(sizes[region]);
      for (const Ballot& ballot : others) total += ballot.weight;
      const auto gain = static_cast<float>((1 - kInertia) / total);
      for (Ballot& ballot : others) ballot.weight *= gain;
      result.own_weights[region] = gain * static_cast<float>(sizes[region]);
    }
  });
  return result;
}

}  // namespace

float border_contrast(const Border& border) { return border.level / kLevelsPerLog; }

std::vector<float> context_gaps(const RegionGraph& graph, std::span<const std::int64_t> sizes,
                                const Buffer<Histogram>& shares, double cell_side) {
  const HistogramKernels& kernels = histogram_kernels();
  const Electorate electorate = weigh_neighbours(graph, sizes, cell_side);
  const Buffer<Histogram> rounds[2] = {Buffer<Histogram>(sizes.size()),
                                       Buffer<Histogram>(sizes.size())};
  Progress progress(kRounds);
  const Histogram* voters = shares.data();
  for (int round = 0; round < kRounds; ++round) {
    Histogram* results = rounds[round % 2].data();
    parallel_ranges(sizes.size(), kGrain, [&](size_t begin, size_t end) {
      for (size_t region = begin; region < end; ++region) {
        const size_t first = electorate.starts[region];
        kernels.tally(shares[region], electorate.own_weights[region], voters,
                      &electorate.ballots[first], electorate.starts[region + 1] - first,
                      results[region]);
      }
      if (round == kRounds - 1) kernels.take_roots(results + begin, end - begin);
    });
    voters = results;
    progress.advance(1);
  }
  std::vector<float> gaps(graph.borders.size());
  parallel_ranges(gaps.size(), 16 * kGrain, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      const Border& border = graph.borders[i];
      gaps[i] = std::sqrt(kernels.distance(voters[border.first], voters[border.second]));
    }
  });
  return gaps;
}

}  // namespace votefield
