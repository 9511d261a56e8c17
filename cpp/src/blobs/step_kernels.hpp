#pragma once

#include <cstddef>

#include "base/isa.hpp"

// The work of the matrix-free solver on one run of pixels. With a = base + change, a pixel's slope
// is image - (K + ridge)a - offset. At the optimum it is epsilon sign(a), or within epsilon of zero
// where a is zero.

namespace votefield {

/// Sums over a tile, still in vector lanes.
template <class T>
struct alignas(64) Tally {
  static constexpr std::size_t kLanes = 64 / sizeof(T);
  /// The offset must rise by at least `least` and at most `most` for the pixels to be optimal.
  T least[kLanes], most[kLanes];
  T sum[kLanes], support[kLanes];
};

template <class T>
struct Step {
  const T *base, *base_slope, *change;
  T* moved;  ///< the change one step back; replaced by that one step on
  T ridge, epsilon, offset, momentum, length;
  bool measuring;  ///< whether to tally the bounds on the offset

  /// Null without trading. A blob trades if its excess, the slope beyond epsilon, is under both
  /// `lightness` times its weight and `max_excess`. It bids 1 + bid_scale * excess, and all other
  /// pixels 0, so that one sum of bids tells both the number of partners and their excess.
  T* bids = nullptr;
  T lightness = 0, max_excess = 0, bid_scale = 0;
};

/// The most columns that a run's neighbours lie beyond it.
constexpr std::size_t kMaxNeighbourMargin = 16;

/// The rows of `bids` within reach of a run, from its first column on.
template <class T>
struct Neighbours {
  const T* const* rows;
  std::size_t count, radius;
  bool more_before, more_after;  ///< whether the rows go on beyond the run
};

template <class T>
struct StepKernelsOf {
  /// One proximal step with momentum. `blurred` is K change. Tallies the sum of the new change.
  void (*advance)(const Step<T>& step, std::size_t offset, std::size_t count, const T* blurred,
                  Tally<T>& tally);
  /// Takes `surplus` from every blob.
  void (*balance)(const Step<T>& step, std::size_t offset, std::size_t count, T surplus);
  /// The same; then each pair of neighbours trades `rate` times the difference of their bids.
  /// `scratch` holds the run and three margins.
  void (*balance_and_trade)(const Step<T>& step, std::size_t offset, std::size_t count, T surplus,
                            const Neighbours<T>& neighbours, T rate, T* scratch);
  /// Moves the change into the weights and the base, and keeps the last step's velocity.
  void (*commit)(double* weights, T* base, T* change, T* previous, std::size_t count);
};

struct StepKernels {
  StepKernelsOf<float> floats;
  StepKernelsOf<double> doubles;
  /// Replaces `blurred`, which is K weights, by the slope. Tallies the sum of the weights.
  void (*examine)(const double* image, const double* weights, double* blurred, std::size_t count,
                  double ridge, double epsilon, double offset, Tally<double>& tally);
};
VOTEFIELD_DISPATCH(StepKernels, step_kernels)

}  // namespace votefield
