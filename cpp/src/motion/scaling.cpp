#include "motion/scaling.hpp"

#include <cmath>

namespace votefield::flow {
namespace {

using std::size_t;

constexpr double kUnlikeWidths = 2;  // calibration makes up for a lesser ratio
constexpr size_t kFewestSamples = 16;

double median(std::vector<double>& values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

// Where most values lie. The spread leaves out a blank background, and is zero if unknown.
struct Bulk {
  explicit Bulk(std::vector<double> sample) {
    if (sample.empty()) return;
    centre = median(sample);
    std::erase(sample, centre);
    for (double& value : sample) value = std::abs(value - centre);
    if (sample.size() >= kFewestSamples) spread = median(sample);
  }

  double centre = 0, spread = 0;
};

double width(const Interval& range) { return range.second - range.first; }

}  // namespace

std::array<Scaling, 2> scalings_of(const FramePair& frames) {
  const size_t groups = frames.first.is_color() && frames.second.is_color() ? 1 : frames.channels();
  std::array scalings = {frames.first.usual_ranges(groups, true),
                         frames.second.usual_ranges(groups, true)};
  std::vector<std::vector<double>> samples[2];
  for (size_t group = 0; group < groups; ++group) {
    const size_t wide = width(scalings[1][group]) > width(scalings[0][group]);
    const Interval narrower = scalings[1 - wide][group];
    const double ratio = width(scalings[wide][group]) / width(narrower);
    if (!(ratio > kUnlikeWidths)) continue;
    if (samples[0].empty()) {
      samples[0] = frames.first.sample(groups);
      samples[1] = frames.second.sample(groups);
    }
    const Bulk own(samples[wide][group]), other(samples[1 - wide][group]);
    // A change of units or of exposure would have widened the bulk too.
    const double gain = own.spread / other.spread;
    if (!(gain > 0 && gain * gain < ratio)) continue;
    scalings[wide][group] = {own.centre + (narrower.first - other.centre),
                             own.centre + (narrower.second - other.centre)};
  }
  return scalings;
}

}  // namespace votefield::flow
