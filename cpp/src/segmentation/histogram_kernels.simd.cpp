#include "segmentation/histogram_kernels.hpp"

#include "base/simd.hpp"

namespace votefield::VOTEFIELD_ISA {
namespace {

using std::size_t;
constexpr size_t kLanes = Floats::size, kVectors = Histogram::kBins / kLanes;

VOTEFIELD_INLINE Floats part(const Histogram& histogram, size_t k) {
  return load(histogram.bins + k * kLanes);
}

void tally(const Histogram& own, float own_weight, const Histogram* voters, const Ballot* ballots,
           size_t count, Histogram& result) {
  constexpr float kLeastShare = 1e-20f;  // keeps slow subnormal numbers away
  Floats sums[kVectors];
  for (size_t k = 0; k < kVectors; ++k) sums[k] = own_weight * part(own, k) + kLeastShare;
  for (const Ballot* ballot = ballots; ballot < ballots + count; ++ballot) {
    for (size_t k = 0; k < kVectors; ++k)
      sums[k] += ballot->weight * part(voters[ballot->voter], k);
  }
  for (size_t k = 0; k < kVectors; ++k) store(result.bins + k * kLanes, sums[k]);
}

void take_roots(Histogram* histograms, size_t count) {
  for (Histogram* histogram = histograms; histogram < histograms + count; ++histogram) {
    for (size_t k = 0; k < kVectors; ++k)
      store(histogram->bins + k * kLanes, sqrt(part(*histogram, k)));
  }
}

float distance(const Histogram& first, const Histogram& second) {
  Floats sums[2] = {0.f, 0.f};
  VOTEFIELD_UNROLL
  for (size_t k = 0; k < kVectors; ++k) {
    const Floats gap = part(first, k) - part(second, k);
    sums[k % 2] += gap * gap;
  }
  return 0.5f * reduce_add(sums[0] + sums[1]);
}

void mix(Histogram& roots, const Histogram& other, float share) {
  for (size_t k = 0; k < kVectors; ++k) {
    const Floats a = part(roots, k), b = part(other, k);
    store(roots.bins + k * kLanes, sqrt((1 - share) * a * a + share * b * b));
  }
}

}  // namespace

const HistogramKernels histogram_kernels = {tally, take_roots, distance, mix};

}  // namespace votefield::VOTEFIELD_ISA
