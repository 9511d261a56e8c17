#include "base/filter.hpp"

#include <algorithm>
#include <vector>

#include "base/memory.hpp"
#include "base/parallel.hpp"

namespace votefield {

void convolve_separable(double* values, std::span<const std::size_t> shape,
                        std::span<const Range> input, std::span<const Range> output,
                        std::span<const double> taps) {
  convolve_separable(values, shape, input, output, std::vector(shape.size(), taps));
}

void convolve_separable(double* values, std::span<const std::size_t> shape,
                        std::span<const Range> input, std::span<const Range> output,
                        std::span<const std::span<const double>> taps_by_axis) {
  constexpr std::size_t kWidth = FilterKernels::kStripWidth;
  constexpr std::size_t kCellsPerTask = 1 << 13;
  const std::size_t rank = shape.size(), last = rank - 1;
  std::vector<std::size_t> strides(rank, 1);
  for (std::size_t axis = last; axis > 0; --axis) strides[axis - 1] = strides[axis] * shape[axis];

  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::span<const double> taps = taps_by_axis[axis];
    const std::size_t radius = taps.size() - 1;
    std::vector<double> both_sides(taps.rbegin(), taps.rend());
    both_sides.insert(both_sides.end(), taps.begin() + 1, taps.end());
    // The lines along `axis` that matter: axes before it are filtered, those after it are not yet.
    std::vector<Range> lines(rank);
    for (std::size_t k = 0; k < rank; ++k) lines[k] = k < axis ? output[k] : input[k];
    lines[last] = {lines[last].begin / kWidth, ceil_div(lines[last].end, kWidth)};
    lines[axis] = {0, 1};
    std::size_t count = 1;
    for (const Range& range : lines) count *= range.size();

    const std::size_t width = axis == last ? 1 : kWidth;
    const std::size_t grain = ceil_div(kCellsPerTask, shape[axis] * width);
    std::vector<Buffer<double>> scratch(worker_count());
    parallel_for(ceil_div(count, grain), [&](std::size_t task, std::size_t worker) {
      if (!scratch[worker].data()) {
        scratch[worker] = Buffer<double>((shape[axis] + FilterKernels::kSlack) * width);
      }
      for (std::size_t line = task * grain; line < std::min(count, (task + 1) * grain); ++line) {
        double* start = values;
        for (std::size_t k = rank, rest = line; k-- > 0; rest /= lines[k].size()) {
          start += (lines[k].begin + rest % lines[k].size()) * (k == last ? kWidth : strides[k]);
        }
        if (axis == last) {
          filter_kernels().row(start, input[axis], output[axis], both_sides.data(), radius,
                               scratch[worker].data());
        } else {
          filter_kernels().columns(start, strides[axis], input[axis], output[axis],
                                   both_sides.data(), radius, scratch[worker].data());
        }
      }
    });
  }
}

}  // namespace votefield
