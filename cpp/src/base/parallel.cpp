#include "base/parallel.hpp"

#include <omp.h>
#ifndef _WIN32
#include <pthread.h>
#endif

#include <atomic>
#include <exception>
#include <thread>

#include "base/progress.hpp"
#include "base/require.hpp"
#include "votefield/runtime.hpp"

namespace votefield {
namespace {

#ifndef _WIN32
// libgomp's pool does not survive fork. It must be released before the fork, not in the child.
[[maybe_unused]] const int fork_handler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
#endif

struct Stopped {};

class Loop {
 public:
  bool stopping() const { return stopping_.load(std::memory_order_relaxed); }

  template <class Work>
  void attempt(const Work& work) {
    try {
      work();
    } catch (...) {
      if (!stopping_.exchange(true)) error_ = std::current_exception();
    }
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  std::atomic<bool> stopping_ = false;
  std::exception_ptr error_;
};

thread_local const Loop* current_loop = nullptr;

// Only the calling thread can poll, so it must not sleep in OpenMP's barrier while others work.
void poll_until_done(const std::atomic<std::size_t>& finished, std::size_t tasks,
                     const Loop& loop) {
  constexpr int kSpinsBeforeSleep = 20000;
  for (long spins = 0; finished.load() < tasks && !loop.stopping(); ++spins) {
    poll();
    if (spins < kSpinsBeforeSleep) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  }
}

}  // namespace

int thread_count() { return omp_get_max_threads(); }

void set_thread_count(int count) {
  constexpr int kMaxThreads = 4096;
  require(count >= 1 && count <= kMaxThreads, "the number of threads must be from 1 to ",
          kMaxThreads, ", got ", count, ".");
  omp_set_num_threads(count);
}

std::size_t worker_count() { return current_loop ? 1 : omp_get_max_threads(); }

void checkpoint() {
  if (current_loop && current_loop->stopping()) throw Stopped{};
  poll();
}

void parallel_for(std::size_t tasks, const std::function<void(std::size_t, std::size_t)>& body) {
  if (tasks <= 1 || worker_count() == 1) {
    for (std::size_t task = 0; task < tasks; ++task) {
      checkpoint();
      body(task, 0);
    }
    return;
  }
  Loop loop;
  std::atomic<std::size_t> next = 0, finished = 0;
#pragma omp parallel
  {
    const std::size_t worker = omp_get_thread_num();
    current_loop = &loop;
    loop.attempt([&] {
      for (std::size_t task; (task = next++) < tasks; ++finished) {
        checkpoint();
        body(task, worker);
      }
      if (worker == 0) poll_until_done(finished, tasks, loop);
    });
    current_loop = nullptr;
  }
  loop.rethrow();
}

}  // namespace votefield
