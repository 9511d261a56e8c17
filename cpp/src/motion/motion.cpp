#include "votefield/motion.hpp"

#include <cmath>
#include <limits>

#include "base/progress.hpp"
#include "base/require.hpp"
#include "motion/coarse_to_fine.hpp"
#include "motion/layers.hpp"
#include "motion/paper.hpp"

namespace votefield {
namespace flow {
namespace {

using Search = std::array<std::int64_t, 2>;

// As in `match`, a peak at the end of the range may lie up to half a pixel past it.
Reach reach_of(const std::optional<Search>& search) {
  Reach reach;
  for (std::size_t axis = 0; axis < 2; ++axis) {
    reach[axis] = !search               ? std::numeric_limits<float>::infinity()
                  : (*search)[axis] > 0 ? static_cast<float>((*search)[axis]) + 0.5f
                                        : 0;
  }
  return reach;
}

Motion report(const Verdict& verdict, const FramePair& frames, const Reach& reach) {
  constexpr float kMissing = std::numeric_limits<float>::quiet_NaN();
  const Size size = verdict.confidence.size();
  Motion result = {result_vector(2 * size.area(), kMissing),
                   result_vector<float>(size.area()),
                   result_vector<std::uint8_t>(size.area()),
                   {}};
  size.for_pixels([&](Index y, Index x, Index at) {
    const Index pixel = y * size.columns + x;
    if (!frames.first.present[pixel]) return;
    const float vx = result.flow[2 * pixel] =
        std::clamp(verdict.flow.x[at], -reach[1], reach[1]) + 0.0f;
    const float vy = result.flow[2 * pixel + 1] =
        std::clamp(verdict.flow.y[at], -reach[0], reach[0]) + 0.0f;
    const auto nearest = [](float v) { return static_cast<Index>(v + std::copysign(0.5f, v)); };
    const Index to_y = y + nearest(vy), to_x = x + nearest(vx);
    result.confidence[pixel] = verdict.confidence[at];
    result.occluded[pixel] = verdict.hidden[at] != 0 || !size.holds(to_y, to_x) ||
                             !frames.second.present[to_y * size.columns + to_x];
  });
  return result;
}

Search range_of(const Motion& motion) {
  Reach longest = {0, 0};
  for (std::size_t pixel = 0; pixel < motion.occluded.size(); ++pixel) {
    for (std::size_t axis = 0; axis < 2 && !motion.occluded[pixel]; ++axis) {
      longest[axis] =
          std::max(longest[axis], std::abs(motion.flow[2 * pixel + 1 - axis]));  // passes over NaN
    }
  }
  return {std::max(std::llround(longest[0]), 1LL), std::max(std::llround(longest[1]), 1LL)};
}

}  // namespace
}  // namespace flow

Motion motion(const ImageView& first, const ImageView& second, const MotionOptions& options) {
  using namespace flow;
  const FramePair frames(first, second);
  std::optional<Search> search = options.search;
  require(!search || std::ranges::min(*search) >= 0, "search must not be negative.");
  const Size size = size_of(frames.first);
  constexpr double kBytesPerPixel = 300;
  const auto padded_pixels = static_cast<double>((size.rows + 2 * kPlaneMargin) * size.stride());
  require(padded_pixels * kBytesPerPixel <= physical_memory(), "frames of ", size.rows, "x",
          size.columns, " pixels need about ", padded_pixels * kBytesPerPixel / 1e9,
          " GB, more than this machine has. Work on parts of them, or use match.");

  const bool as_paper = options.method == MotionMethod::paper;
  Progress progress(as_paper && !search ? 11 : 10);
  if (as_paper && !search) {
    progress.next(1);
    search = range_of(report(coarse_to_fine(frames, reach_of({})), frames, reach_of({})));
  }
  progress.next(9);
  const Verdict verdict =
      as_paper ? as_in_paper(frames, *search) : coarse_to_fine(frames, reach_of(search));
  Motion result = report(verdict, frames, reach_of(search));
  progress.rest();
  result.layers = find_layers(verdict, frames.first.present.data());
  result.search = search ? *search : range_of(result);
  return result;
}

}  // namespace votefield
