#include "segmentation/value_space.hpp"

#include <cmath>

#include "base/require.hpp"
#include "segmentation/pixel_kernels.hpp"

namespace votefield {
namespace {

using std::size_t;

constexpr double kLabReach = 110;
// Beyond this many bandwidths, single precision no longer resolves one.
constexpr double kMaxReach = 1 << 20;
// Outliers are held to where Lab, and sums of values, stay finite.
constexpr float kMaxRgb = 1e6, kMaxEncoded = 1e30f;
// A wider bandwidth acts no differently on colour, and would underflow.
constexpr double kMaxLabBandwidth = 1e12;

double middle(const Interval& range) { return (range.first + range.second) / 2; }
double width(const Interval& range) { return range.second - range.first; }

void rescale(const double* values, size_t count, double origin, double unit, float limit,
             float* scaled) {
  const double gain = 1 / unit;
  for (size_t i = 0; i < count; ++i) {
    const auto value = static_cast<float>((values[i] - origin) * gain);
    const float raised = value < -limit ? -limit : value;
    scaled[i] = raised > limit ? limit : raised;
  }
}

}  // namespace

ValueSpace::ValueSpace(const Pixels& pixels, std::vector<Interval> ranges,
                       const std::vector<double>& bandwidths, double chroma_weight)
    : pixels_(pixels), ranges_(std::move(ranges)), units_(bandwidths) {
  if (pixels.is_color()) {
    const double unit = std::min(bandwidths[0], kMaxLabBandwidth);
    units_ = {unit, unit / chroma_weight, unit / chroma_weight};
  }
  for (size_t c = 0; c < units_.size(); ++c) {
    const double extent = pixels.is_color() ? kLabReach : width(ranges_[c]) / 2;
    require(extent <= kMaxReach * units_[c], "range_bandwidth ", units_[c],
            " is too fine for values that span ", 2 * extent,
            ": the limit is 2^21 bandwidths. If some values mark missing data, use valid.");
    reach_ = std::max(reach_, static_cast<float>(extent / units_[c]));
  }
}

void ValueSpace::encode(const double* rows, size_t count, float* encoded) const {
  const bool color = pixels_.is_color();
  for (size_t c = 0; c < units_.size(); ++c) {
    const size_t at = c * kRunLength;
    if (color) {
      rescale(rows + at, count, ranges_[0].first, width(ranges_[0]), kMaxRgb, encoded + at);
    } else {
      rescale(rows + at, count, middle(ranges_[c]), units_[c], kMaxEncoded, encoded + at);
    }
  }
  if (!color) return;
  pixel_kernels().rgb_to_lab(encoded, count);
  for (size_t c = 0; c < 3; ++c) {
    const auto gain = static_cast<float>(1 / units_[c]);
    for (size_t i = 0; i < count; ++i) encoded[c * kRunLength + i] *= gain;
  }
}

void ValueSpace::decode(float* encoded, size_t count, double* rows) const {
  const bool color = pixels_.is_color();
  if (color) {
    for (size_t c = 0; c < 3; ++c) {
      const auto unit = static_cast<float>(units_[c]);
      for (size_t i = 0; i < count; ++i) encoded[c * kRunLength + i] *= unit;
    }
    pixel_kernels().lab_to_rgb(encoded, count);
  }
  for (size_t c = 0; c < units_.size(); ++c) {
    const double origin = color ? ranges_[0].first : middle(ranges_[c]);
    const double unit = color ? width(ranges_[0]) : units_[c];
    // Rounding, and means taken in Lab, could otherwise leave the range of the image's type.
    const auto [low, high] = pixels_.extremes(c, c + 1);
    for (size_t i = c * kRunLength; i < c * kRunLength + count; ++i) {
      rows[i] = std::clamp(origin + unit * encoded[i], low, high);
    }
  }
}

std::vector<float> ValueSpace::lightness() const {
  if (pixels_.is_color()) return {1, 0, 0};
  return std::vector(units_.size(), 1 / std::sqrt(static_cast<float>(units_.size())));
}

}  // namespace votefield
