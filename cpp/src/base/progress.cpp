#include "base/progress.hpp"

#include <algorithm>
#include <utility>

#include "votefield/runtime.hpp"

namespace votefield {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kPollInterval{50};

thread_local Watch* current_watch = nullptr;
thread_local Progress* current_progress = nullptr;

}  // namespace

Watch::Watch(std::function<void(double)> callback)
    : callback_(std::move(callback)),
      due_(Clock::now() + kPollInterval),
      outer_(std::exchange(current_watch, this)) {}

Watch::~Watch() { current_watch = outer_; }

Progress::Progress(double total) : total_(total), outer_(std::exchange(current_progress, this)) {}

Progress::~Progress() { current_progress = outer_; }

void poll() {
  Watch* watch = current_watch;
  if (!watch || Clock::now() < watch->due_) return;
  double fraction = 0;
  for (const Progress* job = current_progress; job; job = job->outer_) {
    const double done = job->done_.load(std::memory_order_relaxed) + fraction * job->announced_;
    fraction = job->total_ > 0 ? std::min(1.0, done / job->total_) : 0;
  }
  watch->reported_ = std::max(watch->reported_, fraction);
  watch->callback_(watch->reported_);
  watch->due_ = Clock::now() + kPollInterval;
}

}  // namespace votefield
