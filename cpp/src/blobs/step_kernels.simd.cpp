#include "blobs/step_kernels.hpp"

#include "base/simd.hpp"

namespace votefield::VOTEFIELD_ISA {
namespace {

using std::size_t;

template <class T>
VOTEFIELD_INLINE Vec<T> only(typename Vec<T>::batch_bool_type where, Vec<T> values) {
  return select(where, values, Vec<T>(0));
}

// A Tally in registers.
template <class T>
struct Running {
  Vec<T> least, most, sum, support;

  VOTEFIELD_INLINE explicit Running(const Tally<T>& from)
      : least(load(from.least)), most(load(from.most)), sum(T(0)), support(load(from.support)) {}

  VOTEFIELD_INLINE void bound(Vec<T> weight, Vec<T> below, Vec<T> above) {
    least = max(least, select(weight < T(0), above, below));
    most = min(most, select(weight > T(0), below, above));
  }

  VOTEFIELD_INLINE void count(Vec<T> weight, Vec<T> term) {
    sum += term;
    support = incr_if(support, weight != T(0));
  }

  VOTEFIELD_INLINE void save(Tally<T>& to) const {
    store(to.least, least);
    store(to.most, most);
    store(to.sum, load(to.sum) + sum);
    store(to.support, support);
  }
};

// Calls `body(x, epsilon)` for each vector. Beyond the run epsilon is endless, so that the padding
// stays empty and bounds nothing.
template <class T, class Body>
VOTEFIELD_INLINE void for_vectors(size_t count, T epsilon, const Body& body) {
  size_t x = 0;
  for (; x + Vec<T>::size <= count; x += Vec<T>::size) body(x, Vec<T>(epsilon));
  if (x < count) body(x, select(lane_numbers<T>() < T(count - x), Vec<T>(epsilon), Vec<T>(1e30f)));
}

template <bool Trading, bool Measuring, class T>
VOTEFIELD_INLINE void advance_run(const Step<T> step, size_t offset, size_t count, const T* blurred,
                                  Tally<T>& tally) {
  Running<T> running(tally);
  for_vectors(count, step.epsilon, [&](size_t x, Vec<T> epsilon) __attribute__((always_inline)) {
    const size_t at = offset + x;
    const Vec<T> base = load(step.base + at), change = load(step.change + at);
    const Vec<T> slope =
        load(step.base_slope + at) - step.offset - load(blurred + x) - step.ridge * change;
    const Vec<T> below = slope - epsilon, above = slope + epsilon;

    const Vec<T> coasted = change + step.momentum * (change - load(step.moved + at));
    const Vec<T> moved =
        min(max(-base, coasted + step.length * below), coasted + step.length * above);
    store(step.moved + at, moved);
    const Vec<T> weight = base + moved;
    // By the new signs: a speck of weight that is about to vanish says little about progress.
    if constexpr (Measuring) running.bound(weight, below, above);
    running.count(weight, moved);
    if constexpr (Trading) {
      const Vec<T> excess = select(weight > T(0), below, above);
      const auto trades = abs(excess) < min(abs(weight) * step.lightness, Vec<T>(step.max_excess));
      store(step.bids + at, only(trades, excess * step.bid_scale + T(1)));
    }
  });
  running.save(tally);
}

template <class T>
void advance(const Step<T>& step, size_t offset, size_t count, const T* blurred, Tally<T>& tally) {
  if (step.bids && step.measuring)
    return advance_run<true, true>(step, offset, count, blurred, tally);
  if (step.bids) return advance_run<true, false>(step, offset, count, blurred, tally);
  if (step.measuring) return advance_run<false, true>(step, offset, count, blurred, tally);
  advance_run<false, false>(step, offset, count, blurred, tally);
}

template <class T>
VOTEFIELD_INLINE Vec<T> balanced(Vec<T> base, Vec<T> moved, T surplus) {
  return select(base + moved != T(0), moved - surplus, moved);
}

template <class T>
void balance(const Step<T>& step, size_t offset, size_t count, T surplus) {
  const T* base = step.base + offset;
  T* moved = step.moved + offset;
  for (size_t x = 0; x < count; x += Vec<T>::size) {
    store(moved + x, balanced(load(base + x), load(moved + x), surplus));
  }
}

// A `Rows` or `Radius` of zero stands for any; the usual ones are fixed so that their loops unroll.
template <size_t Rows, size_t Radius, class T>
VOTEFIELD_INLINE void trade_run(const Step<T> step, size_t offset, size_t count, T surplus,
                                const Neighbours<T>& near, T rate, T* scratch) {
  using Index = std::ptrdiff_t;
  constexpr Index kLanes = Vec<T>::size, kMargin = kMaxNeighbourMargin;
  const size_t rows = Rows ? Rows : near.count;
  const Index radius = Radius ? Radius : near.radius;
  const Index width = (count + kMargin - 1) / kMargin * kMargin;
  const T* lines[Rows ? Rows : 1];
  for (size_t row = 0; row < Rows; ++row) lines[row] = near.rows[row];

  T* sums = scratch + kMargin;
  for (Index x = 0; x < kMargin; x += kLanes) {
    store(scratch + x, Vec<T>(0));
    store(sums + width + x, Vec<T>(0));
  }
  const Index end = near.more_after ? width + kMargin : width;
  for (Index x = near.more_before ? -kMargin : 0; x < end; x += kLanes) {
    Vec<T> sum = load((Rows ? lines[0] : near.rows[0]) + x);
    for (size_t row = 1; row < rows; ++row) sum += load((Rows ? lines[row] : near.rows[row]) + x);
    store(sums + x, sum);
  }
  for (Index x = 0; x < width; x += kLanes) {
    Vec<T> sum = load(sums + x);
    for (Index k = 1; k <= radius; ++k) sum += load(sums + x - k) + load(sums + x + k);
    const size_t at = offset + x;
    const Vec<T> bid = load(step.bids + at), partners = nearbyint(sum);
    const Vec<T> moved = balanced(load(step.base + at), load(step.moved + at), surplus);
    store(step.moved + at, select(bid != T(0), moved + rate * (partners * bid - sum), moved));
  }
}

template <class T>
void balance_and_trade(const Step<T>& step, size_t offset, size_t count, T surplus,
                       const Neighbours<T>& near, T rate, T* scratch) {
  if (near.count == 3 && near.radius == 1) {
    trade_run<3, 1>(step, offset, count, surplus, near, rate, scratch);
  } else {
    trade_run<0, 0>(step, offset, count, surplus, near, rate, scratch);
  }
}

template <class T>
void commit(double* __restrict weights, T* __restrict base, T* __restrict change,
            T* __restrict previous, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    // The base is the weight, rounded: a change that cancels it must leave exactly zero.
    const T kept = change[i] != -base[i];
    weights[i] = (weights[i] + change[i]) * kept;
    base[i] = static_cast<T>(weights[i]);
    previous[i] -= change[i];
    change[i] = 0;
  }
}

void examine(const double* image, const double* weights, double* blurred, size_t count,
             double ridge, double epsilon, double offset, Tally<double>& tally) {
  Running<double> running(tally);
  for_vectors(count, epsilon, [&](size_t x, Doubles tube) __attribute__((always_inline)) {
    const Doubles weight = load(weights + x);
    const Doubles slope = load(image + x) - offset - load(blurred + x) - ridge * weight;
    store(blurred + x, slope);
    running.bound(weight, slope - tube, slope + tube);
    running.count(weight, weight);
  });
  running.save(tally);
}

template <class T>
constexpr StepKernelsOf<T> kKernels = {advance<T>, balance<T>, balance_and_trade<T>, commit<T>};

}  // namespace

const StepKernels step_kernels = {kKernels<float>, kKernels<double>, examine};

}  // namespace votefield::VOTEFIELD_ISA
