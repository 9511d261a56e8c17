#include "motion/filters.hpp"

#include <cmath>
#include <numbers>

namespace votefield::flow {

namespace {

// A windowed sinc at distances 0.5, 1.5, ... It cuts off well below the new Nyquist frequency, as
// stripes that alias would move the wrong way.
HalfTaps halving_taps() {
  constexpr float kCutoff = 0.16f, kWindow = 2.8f;
  HalfTaps taps = {{}, kHalvingTaps};
  float sum = 0;
  for (int k = 0; k < kHalvingTaps; ++k) {
    const float t = static_cast<float>(k) + 0.5f;
    taps.at[k] = std::sin(2 * std::numbers::pi_v<float> * kCutoff * t) / t *
                 std::exp(-t * t / (2 * kWindow * kWindow));
    sum += 2 * taps.at[k];
  }
  for (float& tap : taps.at) tap /= sum;
  return taps;
}

}  // namespace

HalfTaps gaussian_taps(float sigma) {
  HalfTaps taps = {{1}, std::min(7, static_cast<int>(2.5f * sigma + 0.5f))};
  float sum = 1;
  for (int k = 1; k <= taps.radius; ++k) {
    taps.at[k] = std::exp(-static_cast<float>(k * k) / (2 * sigma * sigma));
    sum += 2 * taps.at[k];
  }
  for (float& tap : taps.at) tap /= sum;
  return taps;
}

void filter(const Plane& from, const HalfTaps& taps, const Plane& to) {
  from.size().for_bands([&](const Band& band) {
    const Buffer<float> scratch(band.stride + kPlaneMargin);
    plane_kernels().filter(band, from.data(), taps, to.data(), scratch.data());
  });
  to.extend();
}

Plane halved(const Plane& from) {
  Plane to(from.size().halved());
  const Index stride = from.size().stride();
  static const HalfTaps taps = halving_taps();
  to.size().for_bands([&](const Band& band) {
    const Buffer<float> scratch(stride);
    plane_kernels().halve(band, from.data(), stride, taps, to.data(), scratch.data());
  });
  to.extend();
  return to;
}

Plane enlarged(const Plane& from, Size size, float gain) {
  Plane to(size);
  size.for_bands([&](const Band& band) {
    plane_kernels().enlarge(band, from.data(), from.size().stride(), gain, to.data());
  });
  to.extend();
  return to;
}

Flow enlarged(const Flow& from, Size size, float gain) {
  Flow to;
  to.x = enlarged(from.x, size, gain);
  to.y = enlarged(from.y, size, gain);
  return to;
}

}  // namespace votefield::flow
