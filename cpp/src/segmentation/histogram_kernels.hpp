#pragma once

#include <cstddef>
#include <cstdint>

#include "base/isa.hpp"

namespace votefield {

inline constexpr std::size_t kColorBins = 64, kTextureBins = 32;

/// Two histograms side by side: of colour, then of texture.
struct alignas(64) Histogram {
  static constexpr std::size_t kBins = kColorBins + kTextureBins;
  float bins[kBins];
};

/// A neighbour's share in a region's histogram.
struct Ballot {
  std::uint32_t voter;
  float weight;
};

struct HistogramKernels {
  /// result = own_weight * own + the ballots' weighted sum of `voters`.
  void (*tally)(const Histogram& own, float own_weight, const Histogram* voters,
                const Ballot* ballots, std::size_t count, Histogram& result);
  void (*take_roots)(Histogram* histograms, std::size_t count);
  /// For roots of shares: the sum of the two squared Hellinger distances, from 0 to 2.
  float (*distance)(const Histogram& first, const Histogram& second);
  /// For roots of shares: mixes `other` in, so that it makes up `share` of the result.
  void (*mix)(Histogram& roots, const Histogram& other, float share);
};
VOTEFIELD_DISPATCH(HistogramKernels, histogram_kernels)

}  // namespace votefield
