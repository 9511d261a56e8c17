#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "votefield/bandwidth.hpp"
#include "votefield/kernel.hpp"
#include "votefield/points.hpp"

// Equation numbers are those of Wang, Lu and Liu, "Feature Space Analysis Using Low-order Tensor
// Voting". Bad input throws std::invalid_argument.

namespace votefield {

struct FieldOptions {
  Bandwidth bandwidth = Rule::scott;
  Kernel kernel = Kernel::gaussian;
  Weights weights = {};
  /// Bound on a density's relative error, and on a signed sum's error relative to the sum of its
  /// terms' sizes. Zero leaves rounding error only.
  double rtol = 1e-6;
  /// Prepare for many calls. False does only the work that each call needs.
  bool reuse = true;
};

/// The voting field of a set of points. It borrows the points, which must outlive it unchanged.
/// Copies are cheap, and several threads may use one Field at once.
class Field {
 public:
  explicit Field(PointsView points, const FieldOptions& options = {});

  PointsView points() const;
  /// The bandwidth matrix H.
  Points bandwidth() const;

  struct State;
  const State& state() const { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

/// Kernel density estimate at each query (eq. 5). Passing field.points() is fastest.
std::vector<double> density(const Field& field, PointsView queries);

/// Its logarithm, finite wherever the true density is positive.
std::vector<double> log_density(const Field& field, PointsView queries);

/// Gradient of the density at each query (eq. 12, with g = -k'). The tip and the edge of a kernel
/// add nothing to it.
Points density_gradient(const Field& field, PointsView queries);

/// Mean-shift vector at each query: the vote-weighted mean of the points, less the query (eq. 14).
/// Zero where no point lies within the kernel's support. Refuses tophat, linear and exponential.
Points mean_shift_vectors(const Field& field, PointsView queries);

/// Kernel sum of `values`, one row a point, at each query. Ones give the density.
Points vote(const Field& field, PointsView values, PointsView queries);

/// `count` random points drawn from the density.
Points sample(const Field& field, std::size_t count, std::uint64_t seed);

struct Grid {
  std::vector<double> values;  ///< row-major: the last axis runs fastest
  std::vector<std::vector<double>> axes;
};

using Bounds = std::vector<std::pair<double, double>>;

/// Density on evenly spaced nodes, within rtol of the largest value and never negative. `shape` is
/// one count, or one an axis. `bounds` includes its ends; the default leaves room for the kernel.
Grid density_grid(const Field& field, const std::vector<std::int64_t>& shape,
                  const std::optional<Bounds>& bounds = {});

}  // namespace votefield
