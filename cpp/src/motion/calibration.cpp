#include "motion/calibration.hpp"

#include <Eigen/Geometry>
#include <cmath>

namespace votefield::flow {
namespace {

constexpr Index kSamples = 1500, kFewestSamples = 16;
constexpr float kDeviationPerMedian = 1.48f;
constexpr float kMostGain = 5;
constexpr float kLeastNoise = 0.003f;  // of a range of 100

float median(std::vector<float>& values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

class Samples {
 public:
  explicit Samples(const Estimate& estimate) {
    const Size size = estimate.size();
    const Index thinning = size.area() / kSamples + 1;
    const Index row_gap =
        std::min({static_cast<Index>(2 * std::sqrt(thinning)), thinning, size.rows});
    const Index gap = kSampleRun * (thinning / row_gap);
    length_ = (size.rows / row_gap + 2) * (size.columns / gap + 1) * kSampleRun;
    values_.resize(2 * estimate.frames.count * length_);
    for (Index y = row_gap / 2; y < size.rows; y += row_gap) {
      count += compare_kernels().sample(size.band(y, y + 1), estimate.frames, gap, estimate.flow,
                                        length_, values_.data() + count);
    }
  }

  const float* own(int feature) const { return &values_[2 * feature * length_]; }
  const float* other(int feature) const { return own(feature) + length_; }

  Index count = 0;

 private:
  Index length_;
  std::vector<float> values_;
};

// Along stripes, or where a level's blur has left nothing, the frames' derivatives are unrelated.
// A fit to them would drift.
Damping blindness_of(const Samples& samples) {
  constexpr float kMostNoiseShare = 0.75f;
  // Neighbouring samples are alike, so chance gives several times 1 / sqrt(count).
  const float least_shared = std::min(10 / std::sqrt(static_cast<float>(samples.count)), 0.5f);
  using Column = Eigen::Map<const Eigen::VectorXf>;
  Eigen::MatrixX2f own(samples.count, 2), other(samples.count, 2);
  own << Column(samples.own(1), samples.count), Column(samples.own(2), samples.count);
  other << Column(samples.other(1), samples.count), Column(samples.other(2), samples.count);
  const Eigen::Matrix2f spread = own.transpose().lazyProduct(own),
                        shared = own.transpose().lazyProduct(other);
  const float angle = std::atan2(2 * spread(0, 1), spread(0, 0) - spread(1, 1)) / 2;
  const Eigen::Vector2f across(std::cos(angle), std::sin(angle));
  Eigen::Matrix2f blind = Eigen::Matrix2f::Zero();
  for (const Eigen::Vector2f& axis : {across, across.unitOrthogonal()}) {
    const float energy = axis.dot(spread * axis);
    // Stripes a quarter of a period apart are unrelated too, but noise has no main direction.
    if (energy > kMostNoiseShare * spread.trace()) continue;
    if (std::abs(axis.dot(shared * axis)) >= least_shared * energy) continue;
    // One lamp can make up the sums, so the signs must be unrelated as well.
    const float agreement = ((own * axis).array() * (other * axis).array()).sign().mean();
    if (std::abs(agreement) < least_shared) blind += axis * axis.transpose();
  }
  return {blind(0, 0), blind(0, 1), blind(1, 1)};
}

}  // namespace

void compare(const Features& own, const Features& other, Comparison& frames) {
  frames.count = static_cast<int>(own.splines.size());
  for (int k = 0; k < frames.count; ++k) {
    frames.own[k] = own.splines[k].data();
    frames.other[k] = other.splines[k].data();

    if (frames.noise[k] == 0) frames.noise[k] = 1;
  }
  frames.own_usable = own.usable.data();
  frames.other_usable = other.usable.data();
}

void calibrate(Estimate& estimate) {
  Comparison& frames = estimate.frames;
  const Samples samples(estimate);
  if (samples.count < kFewestSamples) return;
  estimate.blindness = blindness_of(samples);

  // Derivatives show the gain whatever the offset is.
  std::vector<float> values;
  for (const int k : {1, 2}) {
    for (Index i = 0; i < samples.count; ++i) {
      const float own = samples.own(k)[i], other = samples.other(k)[i];
      if (own * other > 0) values.push_back(own / other);
    }
  }
  float change = 1;
  if (std::ssize(values) >= kFewestSamples) {
    change = std::clamp(frames.gain * median(values), 1 / kMostGain, kMostGain) / frames.gain;
  }
  frames.gain *= change;

  values.resize(samples.count);

  for (int k = 0; k < frames.count; ++k) {
    for (Index i = 0; i < samples.count; ++i)
      values[i] = samples.own(k)[i] - change * samples.other(k)[i];
    const float offset = median(values);
    frames.offset[k] = change * frames.offset[k] + offset;
    for (float& value : values) value = std::abs(value - offset);
    const float noise = kDeviationPerMedian * median(values);
    frames.noise[k] = noise * noise + kLeastNoise * kLeastNoise;
  }
}

}  // namespace votefield::flow
