#include "motion/picture.hpp"

#include <cmath>

#include "motion/filters.hpp"

namespace votefield::flow {
namespace {

using std::size_t;

// How much of its local mean a feature loses.
constexpr float kLightMeanShare = 0.2f, kColorMeanShare = 0.6f;
constexpr float kLeastUsable = 0.6f;  // of the presence around a pixel
constexpr float kBridged = 0.7f;      // the presence of an interpolated pixel
constexpr double kWhite = 100;
constexpr double kMostWhites = 3;  // hot pixels are held to this many ranges from the middle

// Bands are averaged in three groups, which then stand for red, green and blue.
Picture read(const Pixels& frame, const Scaling& ranges) {
  const Size size = size_of(frame);
  const size_t channels = frame.compared_channels, groups = channels == 1 ? 1 : 3;
  Picture picture = {{}, Plane(size)};
  for (size_t g = 0; g < groups; ++g) picture.colors.emplace_back(size);

  RunScratch<double> scratch(frame.channels);
  frame.lattice.parallel_runs(light_grain(channels), [&](const Run& run, size_t worker) {
    frame.read(run, scratch[worker]);
    const Index at = static_cast<Index>(run.at[1]) * size.stride() + static_cast<Index>(run.at[2]);
    const std::uint8_t* present = &frame.present[run.first];
    std::copy_n(present, run.count, &picture.presence[at]);
    for (size_t g = 0; g < groups; ++g) {
      const size_t begin = g * channels / groups;
      const size_t end = std::max((g + 1) * channels / groups, begin + 1);
      const double share = kWhite / static_cast<double>(end - begin);
      float* sums = &picture.colors[g][at];
      for (size_t c = begin; c < end; ++c) {
        const auto [low, high] = ranges[c % ranges.size()];
        const double gain = high - low > 1e-300 ? 1 / (high - low) : 0;
        const double* values = scratch[worker] + c * kRunLength;
        for (size_t i = 0; i < run.count; ++i) {
          const double value = std::clamp((values[i] - low) * gain, -kMostWhites, kMostWhites);
          sums[i] += present[i] ? static_cast<float>(share * value) : 0;
        }
      }
    }
    if (groups == 1) return;
    float *red = &picture.colors[0][at], *green = &picture.colors[1][at],
          *blue = &picture.colors[2][at];
    for (size_t i = 0; i < run.count; ++i) {
      const float r = red[i], g = green[i], b = blue[i];
      red[i] = 0.3f * r + 0.45f * g + 0.25f * b;
      green[i] = r - g;
      blue[i] = 0.5f * (r + g) - b;
    }
  });
  return picture;
}

// The colours are still multiplied by the presence. What that lacks comes from the coarser level.
void fill_gaps(const Picture& picture, const Picture* coarser) {
  constexpr float kEnough = 0.3f;
  for (size_t c = 0; c < picture.colors.size(); ++c) {
    const Plane& color = picture.colors[c];
    const Plane around =
        coarser ? enlarged(coarser->colors[c], picture.size()) : Plane(picture.size());
    picture.size().for_pixels([&](Index, Index, Index at) {
      const float present = picture.presence[at], weight = std::max(present, kEnough);
      color[at] = (color[at] + (weight - present) * around[at]) / weight;
    });
    color.extend();
  }
}

// Closes gaps of up to two pixels. Scattered gaps would otherwise leave nothing usable at any
// level.
void bridge_gaps(const Plane& presence) {
  const Size size = presence.size();
  const Index stride = size.stride();
  const Plane grown(size);
  const auto around = [stride](const Plane& plane, Index at) {
    float sum = 0;
    for (const Index row : {at - stride, at, at + stride}) {
      sum += plane[row - 1] + plane[row] + plane[row + 1];
    }
    return sum;
  };
  size.for_pixels([&](Index, Index, Index at) { grown[at] = around(presence, at) > 0; });
  grown.extend();
  size.for_pixels([&](Index, Index, Index at) {
    presence[at] = std::max(presence[at], around(grown, at) == 9 ? kBridged : 0);
  });
  presence.extend();
}

}  // namespace

Size size_of(const Pixels& frame) {
  return {static_cast<Index>(frame.lattice.shape[1]), static_cast<Index>(frame.lattice.shape[2])};
}

ColorPlanes Picture::color_planes() const {
  ColorPlanes planes{};
  for (const Plane& color : colors) planes.at[planes.count++] = color.data();
  return planes;
}

std::vector<Picture> pyramid(const Pixels& frame, const Scaling& scaling, size_t levels) {
  const bool has_gaps = frame.present_count < frame.lattice.size();
  std::vector<Picture> pictures;
  pictures.push_back(read(frame, scaling));
  for (const Plane& color : pictures[0].colors) color.extend();
  pictures[0].presence.extend();
  while (pictures.size() < levels || (has_gaps && pictures.back().size().area() > 4)) {
    Picture next = {{}, halved(pictures.back().presence)};
    for (const Plane& color : pictures.back().colors) next.colors.push_back(halved(color));
    pictures.push_back(std::move(next));
  }
  for (size_t level = pictures.size(); has_gaps && level-- > 0;) {
    fill_gaps(pictures[level], level + 1 < pictures.size() ? &pictures[level + 1] : nullptr);
  }
  pictures.resize(levels);
  if (has_gaps) bridge_gaps(pictures[0].presence);
  for (size_t level = 1; has_gaps && level < levels; ++level) {
    pictures[level].presence = halved(pictures[level - 1].presence);
  }
  return pictures;
}

Features::Features(const Picture& picture) : usable(picture.size()) {
  const Size size = picture.size();
  const Plane blurred(size);
  const auto add = [&](const auto& value) {
    const Plane& spline = splines.emplace_back(size);
    size.for_pixels([&, to = spline.data()](Index, Index, Index at) { to[at] = value(at); });
    spline.extend();
  };
  for (size_t c = 0; c < picture.colors.size(); ++c) {
    filter(picture.colors[c], gaussian_taps(0.9f), blurred);
    const float *values = picture.colors[c].data(), *means = blurred.data();
    const float share = c ? kColorMeanShare : kLightMeanShare;
    add([=](Index at) { return values[at] - share * means[at]; });
    if (c > 0) continue;
    for (const Index gap : {Index{1}, size.stride()}) {
      add([=](Index at) { return values[at + gap] - values[at - gap]; });
    }
  }

  // The margin counts as absent, except along an axis so short that nothing would be left.
  constexpr Index kShortest = 4;
  size.for_pixels([&](Index, Index, Index at) { blurred[at] = picture.presence[at]; });
  blurred.extend();
  for (Index y = -kPlaneMargin; y < size.rows + kPlaneMargin; ++y) {
    float *begin = blurred.row(y) - kPlaneMargin, *end = begin + size.stride();
    if (size.rows >= kShortest && !size.holds(y, 0)) std::fill(begin, end, 0.0f);
    if (size.columns < kShortest) continue;
    std::fill(begin, blurred.row(y), 0.0f);
    std::fill(blurred.row(y) + size.columns, end, 0.0f);
  }
  filter(blurred, gaussian_taps(1), usable);

  size.for_pixels([&](Index, Index, Index at) {
    usable[at] = std::max((usable[at] - kLeastUsable) / (1 - kLeastUsable), 0.0f);
  });
  usable.extend();
}

}  // namespace votefield::flow
