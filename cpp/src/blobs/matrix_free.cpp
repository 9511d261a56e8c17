// Proximal heavy-ball steps with iterative refinement. The steps work on a change to the weights,
// with a short filter and mostly in single precision. Now and then the change is committed and the
// slopes are found again exactly, so those errors only ever scale with what is left to do.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/progress.hpp"
#include "blobs/pace.hpp"
#include "blobs/program.hpp"
#include "blobs/short_taps.hpp"

namespace votefield::blobs {
namespace {

constexpr double kShrinkPerRound = 0.035;  // a little above the short filter's own error

template <class T>
class HeavyBall {
 public:
  HeavyBall(Program& program, double* weights)
      : program_(program),
        layout_(program.layout),
        weights_(weights),
        filter_(layout_, short_taps(program), program.gain),
        tallies_(layout_),
        base_(layout_.zeros<T>()),
        base_slope_(layout_.zeros<T>()),
        change_(layout_.zeros<T>()),
        previous_(layout_.zeros<T>()),
        scratch_(worker_count()) {}

  Solution solve() {
    for (const Pace& pace : paces_for(program_)) {
      begin(pace);
      if (converge(pace)) return {verdict_, iterations_};
      if (!(program_.error(verdict_) < kFarFromSolution))
        std::fill_n(weights_, layout_.storage(), 0);
      std::ranges::fill(previous_, 0);
    }
    program_.give_up(verdict_, iterations_);
  }

 private:
  void begin(const Pace& pace) {
    bids_ = pace.trades() ? layout_.zeros<T>() : Buffer<T>();
    layout_.parallel_runs([&](const Run& run, size_t) {
      std::copy_n(weights_ + run.offset, run.count, &base_[run.offset]);
    });
    offset_ = 0;
    examine();
    offset_ = verdict_.offset;
    error_ = program_.error(verdict_);
  }

  // False if this pace stalls.
  bool converge(const Pace& pace) {
    // The steps that should shrink the error some thousand times.
    const auto patience = static_cast<std::int64_t>(8 / pace.rate + 30);
    std::int64_t last_gain = iterations_;
    for (double best = std::numeric_limits<double>::infinity(); !program_.is_solved(verdict_);) {
      if (iterations_ == program_.max_iterations) program_.give_up(verdict_, iterations_);
      if (iterations_ - last_gain > 2 * patience) return false;
      const std::int64_t end =
          std::min(iterations_ + patience, program_.max_iterations.value_or(INT64_MAX));
      step(pace, true);
      if (error_ < best / 2) {
        best = error_;
        last_gain = iterations_;
      }
      const double goal =
          std::max(kShrinkPerRound * error_, 0.8 * std::min(error_, program_.tolerance));
      while (error_ > goal && iterations_ < end) {
        // Measuring slows a step, so it waits for half of those that should be needed.
        const double blind =
            std::min<double>(std::log(error_ / goal) / pace.rate / 2, end - iterations_);
        for (double i = 1; i < blind; ++i) step(pace, false);
        step(pace, true);
      }
      commit();
      examine();
    }
    return true;
  }

  void step(const Pace& pace, bool measuring) {
    const Step<T> step = step_for(pace, measuring);
    filter_.apply(change_.data(), [&](const Run& run, T* blurred) {
      kernels_.advance(step, run.offset, run.count, blurred, tallies_[run.tile]);
    });
    const Verdict seen = tallies_.collect(offset_);

    // The offset is the multiplier of sum(a) = 0: raising it lowers every blob alike.
    const double surplus = (verdict_.sum + seen.sum) / std::max(1.0, seen.support);
    offset_ += surplus / pace.length;
    const auto balance = [&](const Run& run, size_t worker) {
      if (pace.trades()) {
        trade(pace, step, run, static_cast<T>(surplus), scratch_[worker]);
      } else {
        kernels_.balance(step, run.offset, run.count, static_cast<T>(surplus));
      }
    };
    layout_.parallel_runs(balance, Direction::backwards);
    std::swap(change_, previous_);
    ++iterations_;

    if (measuring) error_ = seen.residual;
    const double done =
        measuring ? program_.progress(error_) : done_ + program_.progress(std::exp(-pace.rate));
    progress_.advance(done - std::exchange(done_, done));
  }

  Step<T> step_for(const Pace& pace, bool measuring) const {
    Step<T> step = {base_.data(),
                    base_slope_.data(),
                    change_.data(),
                    previous_.data(),
                    T(program_.ridge),
                    T(program_.epsilon),
                    T(offset_ - base_offset_),
                    T(pace.momentum),
                    T(pace.length),
                    measuring};
    if (!pace.trades()) return step;
    constexpr double kHeavy = 1.5;  // a blob that a trade could carry past zero stays out of them
    constexpr double kSwing = 8;    // the most that the error swings up between measurements
    step.bids = bids_.data();
    step.lightness = T(1 / (kHeavy * pace.trade_length));
    step.max_excess = T(kSwing * std::max(error_, program_.tolerance));
    step.bid_scale = T(0.45 / (pace.neighbours() * step.max_excess));
    return step;
  }

  void trade(const Pace& pace, const Step<T>& step, const Run& run, T surplus, Buffer<T>& scratch) {
    if (!scratch.data()) scratch = Buffer<T>(layout_.tile_extent[2] + 3 * kMaxNeighbourMargin);
    const auto near = [&](size_t k) {
      return widened({run.at[k], run.at[k] + 1}, pace.trade_radius[k], layout_.extent[k]);
    };
    const T* rows[kMaxTradeRows];
    size_t count = 0;
    const Range planes = near(0), lines = near(1);
    for (size_t z = planes.begin; z < planes.end; ++z) {
      for (size_t y = lines.begin; y < lines.end; ++y) {
        rows[count++] = step.bids + layout_.offset({z, y, run.at[2]});
      }
    }
    const Neighbours<T> neighbours = {rows, count, pace.trade_radius[2], run.at[2] > 0,
                                      run.at[2] + run.count < layout_.extent[2]};
    const T rate = T(pace.trade_length / (pace.neighbours() * step.bid_scale));
    kernels_.balance_and_trade(step, run.offset, run.count, surplus, neighbours, rate,
                               scratch.data());
  }

  void commit() {
    layout_.parallel_runs([&](const Run& run, size_t) {
      const size_t at = run.offset;
      kernels_.commit(weights_ + at, &base_[at], &change_[at], &previous_[at], run.count);
    });
  }

  void examine() {
    base_offset_ = offset_;
    verdict_ = program_.examine(weights_, offset_, [&](const Run& run, const double* slopes) {
      std::copy_n(slopes, run.count, &base_slope_[run.offset]);
    });
  }

  Program& program_;
  const Layout& layout_;
  const StepKernelsOf<T>& kernels_ = for_type<T>(step_kernels());
  double* weights_;
  Convolver<T> filter_;
  Tallies<T> tallies_;
  Buffer<T> base_, base_slope_, change_, previous_, bids_;
  std::vector<Buffer<T>> scratch_;
  Verdict verdict_ = {};  // of the committed weights
  double error_ = 0;      // as a step last measured it
  double offset_ = 0, base_offset_ = 0;
  std::int64_t iterations_ = 0;
  Progress progress_{1};
  double done_ = 0;
};

}  // namespace

Solution solve_matrix_free(Program& program, double* weights) {
  // Single precision must resolve the lowest eigenvalue, and the tolerance beside epsilon.
  const bool single = program.condition() < 1e5 && program.tolerance > 1e-6 * program.epsilon;
  return single ? HeavyBall<float>(program, weights).solve()
                : HeavyBall<double>(program, weights).solve();
}

}  // namespace votefield::blobs
