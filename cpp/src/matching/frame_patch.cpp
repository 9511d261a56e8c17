#include "matching/frame_patch.hpp"

#include <cmath>
#include <cstring>
#include <limits>

#include "base/parallel.hpp"
#include "matching/window_sum_kernels.hpp"

namespace votefield::matching {

FramePatch::FramePatch(const Pixels& frame)
    : channels(static_cast<Index>(frame.compared_channels)), frame_(frame) {
  const auto [low, high] = frame.extremes(0, frame.compared_channels);
  int exponent = 0;
  std::frexp(std::max(-low, high), &exponent);
  gain_ = std::ldexp(1.0, std::min(-exponent, 1000));
}

void FramePatch::load(const Box& pixels) {
  constexpr double kAbsent = std::numeric_limits<double>::quiet_NaN();
  constexpr auto kRun = static_cast<Index>(kRunLength);
  box = pixels;
  stride = round_up(box.size()[1], 8) | 8;  // an odd number of cache lines
  plane_size = (box.size()[0] + 1) * stride;
  planes_.fit((2 * channels + 2) * plane_size);
  double* run_values = run_.fit(frame_.channels * kRunLength);

  const auto& shape = frame_.lattice.shape;
  const Box shared = box.within({{}, {static_cast<Index>(shape[1]), static_cast<Index>(shape[2])}});
  inside = {shared.size()[0] == box.size()[0], shared.size()[1] == box.size()[1]};
  has_gaps = false;
  if (!complete()) std::fill_n(values(0), channels * plane_size, kAbsent);
  for (Index row = shared.low[0]; row < shared.high[0]; ++row) {
    if ((row - shared.low[0]) % 256 == 255) checkpoint();
    for (Index column = shared.low[1]; column < shared.high[1]; column += kRun) {
      const Index count = std::min(kRun, shared.high[1] - column);
      const Run run = frame_.lattice.run_at(
          {0, static_cast<std::size_t>(row), static_cast<std::size_t>(column)}, count);
      frame_.read(run, run_values);
      const std::uint8_t* present = &frame_.present[run.first];
      const bool gaps =
          frame_.present_count < frame_.lattice.size() && std::memchr(present, 0, run.count);
      has_gaps |= gaps;
      for (Index c = 0; c < channels; ++c) {
        double* to = values(c) + offset({row, column});
        const double gain = gain_, *from = run_values + c * kRun;
        for (Index i = 0; i < count; ++i) to[i] = gain * from[i];
        for (Index i = 0; gaps && i < count; ++i) to[i] = present[i] ? to[i] : kAbsent;
      }
    }
  }
}

void FramePatch::centre() {
  const auto [square, mean] =
      window_sum_kernels().centre({box.size()[0], box.size()[1], stride}, channels, plane_size,
                                  values(0), centred(0), squares(), presence());
  largest_square = square;
  largest_mean = mean;
}

}  // namespace votefield::matching
