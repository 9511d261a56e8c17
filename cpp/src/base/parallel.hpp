#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

namespace votefield {

/// Threads that a parallel_for started here would use: one inside another parallel_for.
std::size_t worker_count();

/// Runs `body(task, worker)` for every task in [0, tasks), in any order; `worker` is below
/// worker_count() and indexes per-thread scratch. The calling thread polls its Watch meanwhile.
/// The first exception stops the loop and is rethrown. A single task runs on the calling thread.
void parallel_for(std::size_t tasks, const std::function<void(std::size_t, std::size_t)>& body);

/// Throws if the surrounding parallel_for is stopping or the Watch cancels. A task that can take
/// more than some 50 ms calls it now and then.
void checkpoint();

constexpr std::size_t ceil_div(std::size_t count, std::size_t step) {
  return (count + step - 1) / step;
}

/// Runs `body(begin, end)` over [0, count) in pieces of `grain`, whatever the number of threads.
template <class Body>
void parallel_ranges(std::size_t count, std::size_t grain, const Body& body) {
  parallel_for(ceil_div(count, grain), [&](std::size_t task, std::size_t) {
    body(task * grain, std::min(count, (task + 1) * grain));
  });
}

}  // namespace votefield
