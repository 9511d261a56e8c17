#include <algorithm>
#include <cmath>
#include <numeric>

#include "blobs/convolver.hpp"
#include "blobs/obstacle.hpp"

namespace votefield {
namespace {

using namespace blobs;

// The mirrored axis repeats after twice its extent, so a longer filter folds onto that.
Taps reflecting_taps(double sigma, size_t extent, double tail) {
  constexpr double kFlat = 4;  // so many extents wide, a Gaussian takes the axis's mean
  if (extent == 1) return {1};
  sigma = std::min(sigma, kFlat * extent);
  const auto radius = static_cast<size_t>(reach(sigma, tail));
  const size_t kept = std::min(radius, extent), period = 2 * extent;
  Taps taps(2 * kept + 1);
  for (size_t i = 0; i <= radius; ++i) {
    const size_t folded = std::min(i % period, period - i % period);
    const double tap = gaussian(i, sigma) / (i == 0 ? 2 : 1);
    taps[kept - folded] += tap;
    taps[kept + folded] += tap;
  }
  const double sum = std::reduce(taps.begin(), taps.end());
  for (double& tap : taps) tap /= sum;
  return taps;
}

double widest(const Triple<double>& sigma, const Layout& layout) {
  double most = 0;
  for (size_t k = 0; k < 3; ++k) most = layout.extent[k] > 1 ? std::max(most, sigma[k]) : most;
  return most;
}

Triple<Taps> blur_taps(const Triple<double>& sigma, const Layout& layout) {
  constexpr double kTail = 1e-9;
  Triple<Taps> taps;
  for (size_t k = 0; k < 3; ++k) taps[k] = reflecting_taps(sigma[k], layout.extent[k], kTail);
  return taps;
}

// A very narrow blur is lost in rounding beside the identity. Its fixed point depends on little but
// the ratios of its outer taps, so these sigmas keep those.
Triple<double> resolvable(Triple<double> sigma, const Layout& layout) {
  constexpr double kNarrowest = 0.25;
  const double most = widest(sigma, layout);
  if (most >= kNarrowest) return sigma;
  for (double& value : sigma) {
    const double ratio = std::max(1.0, most / value);
    value = 1 / std::sqrt((ratio * ratio - 1) / most / most + 1 / (kNarrowest * kNarrowest));
  }
  return sigma;
}

}  // namespace

ScaleSpace sparse_scale_space(const ImageView& image, const std::vector<double>& sigma,
                              double epsilon) {
  const Samples samples(image);
  const Layout& layout = samples.layout;
  const Triple<double> sigmas =
      layout.arrange(checked_sigma(sigma, layout.shape.size(), "sigma").data(), 1.0);
  check_epsilon(epsilon);
  if (epsilon >= samples.half_range) {
    return {std::vector(layout.pixels(), samples.middle), result_vector<double>(layout.pixels())};
  }

  // f + sources is f held within epsilon of the image, and the smoothest thing in that tube.
  const double unit = samples.unit(), tube = epsilon / unit;
  Buffer<double> held;
  if (tube > 0) {
    constexpr double kRtol = 1e-6;
    held = smoothest_in_tube(samples, blur_taps(resolvable(sigmas, layout), layout), tube,
                             samples.tolerance(kRtol, epsilon));
  }

  ScaleSpace result = {result_vector<double>(layout.pixels()),
                       result_vector<double>(layout.pixels())};
  const Triple<size_t> strides = layout.image_strides();
  Convolver<double> blur(layout, blur_taps(sigmas, layout), 1, Border::reflect);
  blur.apply(
      tube > 0 ? held.data() : samples.values.data(), [&](const Run& run, const double* blurred) {
        size_t pixel = run.at[0] * strides[0] + run.at[1] * strides[1] + run.at[2] * strides[2];
        for (size_t x = 0; x < run.count; ++x, pixel += strides[2]) {
          const double error = samples.values[run.offset + x] - blurred[x];
          result.image[pixel] = samples.middle + unit * blurred[x];
          result.sources[pixel] = unit * (error - std::min(std::max(error, -tube), tube));
        }
      });
  return result;
}

}  // namespace votefield
