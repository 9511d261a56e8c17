#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/parallel.hpp"
#include "image/run_length.hpp"

namespace votefield {

/// One number for each of slices, rows and columns. An image is a volume of one slice.
template <class T>
using PerAxis = std::array<T, 3>;

/// Up to kRunLength pixels that follow each other in a row.
struct Run {
  PerAxis<std::size_t> at;
  std::size_t first;  ///< the row-major index of `at`
  std::size_t count;
};

struct Lattice {
  PerAxis<std::size_t> shape;

  std::size_t size() const { return shape[0] * shape[1] * shape[2]; }
  PerAxis<std::size_t> strides() const { return {shape[1] * shape[2], shape[2], 1}; }
  bool is_volume() const { return std::ranges::min(shape) > 1; }

  PerAxis<std::size_t> position(std::size_t index) const {
    return {index / shape[2] / shape[1], index / shape[2] % shape[1], index % shape[2]};
  }

  Run run_at(const PerAxis<std::size_t>& at, std::size_t count) const {
    return {at, (at[0] * shape[1] + at[1]) * shape[2] + at[2], count};
  }

  /// Calls `body(run)` for the pixels from `begin` up to `end`, in order.
  template <class Body>
  void for_each_run(std::size_t begin, std::size_t end, const Body& body) const {
    while (begin < end) {
      const PerAxis<std::size_t> at = position(begin);
      const Run run{at, begin, std::min({kRunLength, shape[2] - at[2], end - begin})};
      body(run);
      begin += run.count;
    }
  }

  /// Calls `body(run, worker)` for all pixels, about `grain` of them to a task.
  template <class Body>
  void parallel_runs(std::size_t grain, const Body& body) const {
    grain = std::max<std::size_t>(grain, 1);
    parallel_for(ceil_div(size(), grain), [&](std::size_t task, std::size_t worker) {
      for_each_run(task * grain, std::min(size(), (task + 1) * grain),
                   [&](const Run& run) { body(run, worker); });
    });
  }
};

/// Pixels to a task that does a little work for each of `channels`.
constexpr std::size_t light_grain(std::size_t channels) { return (1 << 15) / channels + 64; }

/// For each worker, `rows` arrays of kRunLength values.
template <class T>
class RunScratch {
 public:
  explicit RunScratch(std::size_t rows) : rows_(rows), values_(worker_count()) {}

  T* operator[](std::size_t worker) {
    values_[worker].resize(rows_ * kRunLength + kVectorSlack);
    return values_[worker].data();
  }

 private:
  std::size_t rows_;
  std::vector<std::vector<T>> values_;
};

/// The `index`-th of a sequence of numbers below `limit` that spreads evenly and has no period.
inline std::size_t scattered(std::size_t index, std::size_t limit) {
  return static_cast<std::uint32_t>(index * 2654435769u) * limit >> 32;
}

}  // namespace votefield
