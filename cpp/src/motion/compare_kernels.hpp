#pragma once

#include "base/isa.hpp"
#include "motion/band.hpp"

namespace votefield {

/// The features of two frames, and how far they may differ where the flow is right.
struct Comparison {
  int count;
  const float *own[kMaxFeatures], *other[kMaxFeatures];
  const float *own_usable, *other_usable;
  /// The other frame's features are multiplied by the gain, and then offset.
  float gain = 1, offset[kMaxFeatures];
  /// The variance of a difference where there is no gradient.
  float noise[kMaxFeatures];
};

/// Each pixel's part of the normal equations: [xx xy; xy yy] step = (x, y).
struct Equations {
  float *xx, *xy, *yy, *x, *y;
};

/// Pixels are sampled in runs of this length, whatever that of a vector.
inline constexpr std::ptrdiff_t kSampleRun = 16;

struct CompareKernels {
  /// The frames' robust pull on each pixel, linear about `flow`, times `weight`.
  void (*linearize)(Band band, const Comparison& frames, FlowPlanes flow, const float* weight,
                    Equations equations);

  /// How badly each pixel's lightness fits under `flow`, from 0 to 1. Pixels whose flow is near
  /// `known` keep their `known_misfits`, if those are given.
  void (*misfit)(Band band, const Comparison& frames, FlowPlanes flow, FlowPlanes known,
                 const float* known_misfits, float* misfits);

  /// For one run in every `gap` columns of a row: lists both frames' features, two rows of `length`
  /// a feature, and returns how many pixels there were.
  std::ptrdiff_t (*sample)(Band band, const Comparison& frames, std::ptrdiff_t gap, FlowPlanes flow,
                           std::ptrdiff_t length, float* samples);

  /// The squared distance by which following `flow` and then `back` misses the start, at best. It
  /// is infinite where the flow leaves the frame.
  void (*round_trip)(Band band, FlowPlanes flow, FlowPlanes back, float* misses);

  /// Where `score` beats `best`, both it and `candidate` are taken.
  void (*keep_better)(Band band, const float* score, FlowPlanes candidate, float* best,
                      FlowPlanes chosen);
};
VOTEFIELD_DISPATCH(CompareKernels, compare_kernels)

}  // namespace votefield
