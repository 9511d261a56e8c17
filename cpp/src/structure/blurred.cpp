#include "structure/blurred.hpp"

#include <cmath>
#include <numeric>

#include "base/filter.hpp"

namespace votefield {
namespace {

using std::size_t;

PerAxis<size_t> padded_strides(const PerAxis<size_t>& shape) {
  // An odd number of cache lines keeps the pixels of a column out of each other's way.
  const size_t row =
      (ceil_div(shape[2], FilterKernels::kStripWidth) | 1) * FilterKernels::kStripWidth;
  return {shape[1] * row, row, 1};
}

std::vector<double> gaussian_taps(double sigma, size_t length) {
  constexpr double kReach = 4.5;
  std::vector<double> taps(std::min<double>(length, std::ceil(kReach * sigma) + 1));
  for (size_t i = 0; i < taps.size(); ++i) taps[i] = std::exp(-0.5 * std::pow(i / sigma, 2));
  return taps;
}

// One over the sum of the taps that fall inside the axis, at each position.
std::vector<double> border_gains(std::vector<double> taps, size_t length) {
  std::partial_sum(taps.begin(), taps.end(), taps.begin());
  const auto up_to = [&](size_t distance) { return taps[std::min(distance, taps.size() - 1)]; };
  std::vector<double> gains(length);
  for (size_t i = 0; i < length; ++i) gains[i] = 1 / (up_to(i) + up_to(length - 1 - i) - taps[0]);
  return gains;
}

}  // namespace

Blurred::Blurred(const Pixels& pixels, const PerAxis<double>& widths,
                 const PerAxis<double>& already)
    : sigma(widths),
      shape(pixels.lattice.shape),
      strides(padded_strides(shape)),
      values_(shape[0] * strides[0]) {
  const size_t skipped = 3 - pixels.rank;
  const PerAxis<size_t> stored = {shape[0], shape[1], strides[1]};
  PerAxis<std::vector<double>> taps, gains;
  PerAxis<Range> whole;
  for (size_t k = 0; k < 3; ++k) {
    taps[k] = gaussian_taps(std::sqrt(sigma[k] * sigma[k] - already[k] * already[k]), shape[k]);
    gains[k] = border_gains(taps[k], shape[k]);
    whole[k] = {0, shape[k]};
  }
  const auto each_run = [&](const auto& body) {
    pixels.lattice.parallel_runs(light_grain(1), [&](const Run& run, size_t) { body(run); });
  };
  // Blurs what `fill(run, values)` writes, with zero for the absent pixels.
  const auto blur = [&](const Buffer<double>& buffer, const auto& fill) {
    each_run([&](const Run& run) {
      double* to = &buffer[index(run.at)];
      fill(run, to);
      const std::uint8_t* present = &pixels.present[run.first];
      for (size_t i = 0; pixels.present_count < pixels.lattice.size() && i < run.count; ++i) {
        if (!present[i]) to[i] = 0;
      }
      if (run.at[2] + run.count == shape[2]) std::fill_n(to + run.count, strides[1] - shape[2], 0);
    });
    const PerAxis<std::span<const double>> filters = {taps[0], taps[1], taps[2]};
    const auto ranges = std::span(whole).subspan(skipped);
    convolve_separable(buffer.data(), std::span(stored).subspan(skipped), ranges, ranges,
                       std::span(filters).subspan(skipped));
  };

  blur(values_, [&](const Run& run, double* to) { pixels.read(run, to); });
  if (pixels.present_count == pixels.lattice.size()) {
    each_run([&](const Run& run) {
      double* to = &values_[index(run.at)];
      const double outer = gains[0][run.at[0]] * gains[1][run.at[1]], *inner = &gains[2][run.at[2]];
      for (size_t i = 0; i < run.count; ++i) to[i] *= outer * inner[i];
    });
    return;
  }
  const Buffer<double> weights(values_.size());
  blur(weights, [](const Run& run, double* to) { std::fill_n(to, run.count, 1); });
  each_run([&](const Run& run) {
    const size_t first = index(run.at);
    for (size_t i = first; i < first + run.count; ++i) values_[i] /= weights[i];
  });
}

}  // namespace votefield
