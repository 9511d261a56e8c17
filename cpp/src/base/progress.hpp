#pragma once

#include <atomic>

namespace votefield {

/// Runs this thread's Watch if it is due; may throw. Serial loops that can run long call it.
void poll();

/// The share of a job that is done, in units of the job's own choice. A Progress made while another
/// lives on the same thread fills the part that the outer one announced with `next`.
class Progress {
 public:
  explicit Progress(double total);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// Counts `units` as done. Any thread may call it.
  void advance(double units) { done_.fetch_add(units, std::memory_order_relaxed); }

  /// Completes the part announced before, and announces that the coming calls are worth `units`.
  void next(double units) {
    advance(announced_);
    announced_ = units;
  }

  /// Announces that the coming calls are all that is left.
  void rest() { next(total_ - done_ - announced_); }

 private:
  friend void poll();
  double total_;
  double announced_ = 0;
  std::atomic<double> done_ = 0;
  Progress* outer_;
};

}  // namespace votefield
