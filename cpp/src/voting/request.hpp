#pragma once

#include <cmath>
#include <limits>
#include <vector>

#include "voting/strided.hpp"

namespace votefield {

/// What is summed at each query q, over voters x of weight w. The sums are called channels.
enum class Payload {
  /// w k(u) v, for each column v of the request's values, or for v = 1.
  values,
  /// With g = -2 k'(u): w g, then w g (x - q) for each axis, in bandwidths. The vector is accurate
  /// relative to the lengths of its terms.
  gradient,
  /// The same channels, accurate only relative to the first. That is enough to steer a path.
  heading,
};

/// How channels become results.
enum class Finish {
  scaled,     ///< times exp(log_scale)
  logarithm,  ///< the logarithm of that
  mean,       ///< divided by the first channel; zero if that is zero
};

/// One kernel sum to be made at many queries, and how accurate it must be.
struct Request {
  /// A channel whose terms are never negative, so that it measures how large the error may be.
  struct Gauge {
    std::size_t channel;
    double total;  ///< its sum over all voters, were k always 1
  };

  Payload payload = Payload::values;
  Finish finish = Finish::scaled;
  double rtol = 0;
  double log_scale = 0;
  /// ln of an error in the channels that is always acceptable.
  double log_floor = -std::numeric_limits<double>::infinity();
  /// Results a query: the leading channels for values, and those after the first otherwise.
  std::size_t outputs = 1;

  /// One row a voter, already weighted, and no larger than the weight. Null means the weights.
  Strided values = {};
  std::size_t value_columns = 1;
  std::vector<Gauge> gauges;

  bool has_slopes() const { return payload != Payload::values; }
};

/// Turns channels into results.
class Finisher {
 public:
  explicit Finisher(const Request& request)
      : finish_(request.finish),
        first_(request.has_slopes()),
        outputs_(request.outputs),
        log_scale_(request.log_scale),
        factor_(std::abs(log_scale_) < 600 ? std::exp(log_scale_) : 0) {}

  /// Writes `count` rows of `out`. The channels are columns `step` apart, and have been multiplied
  /// by exp(boost) to avoid underflow.
  void operator()(const double* channels, std::size_t step, std::size_t count, double* out,
                  double boost = 0) const {
    const double factor = boost == 0 ? factor_ : 0, log_factor = log_scale_ - boost;
    for (std::size_t k = 0; k < outputs_; ++k) {
      const double* sums = channels + (first_ + k) * step;
      const auto write = [&](const auto& result) {
        for (std::size_t i = 0; i < count; ++i) out[i * outputs_ + k] = result(i);
      };
      if (finish_ == Finish::mean) {
        write([&](std::size_t i) { return channels[i] > 0 ? sums[i] / channels[i] : 0; });
      } else if (finish_ == Finish::logarithm) {
        write([&](std::size_t i) { return std::log(sums[i]) + log_factor; });
      } else if (factor > 0) {
        write([&](std::size_t i) { return sums[i] * factor; });
      } else {
        write([&](std::size_t i) {
          return std::copysign(std::exp(std::log(std::abs(sums[i])) + log_factor), sums[i]);
        });
      }
    }
  }

 private:
  Finish finish_;
  std::size_t first_, outputs_;
  double log_scale_, factor_;
};

}  // namespace votefield
