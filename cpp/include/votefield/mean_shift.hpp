#pragma once

#include <cstdint>
#include <vector>

#include "votefield/field.hpp"
#include "votefield/points.hpp"

// All of these refuse the tophat, linear and exponential kernels, which have no usable gradient.

namespace votefield {

/// Where the density is level, as over evenly spaced points, paths stop all over one plateau. One
/// of those places is its mode, and these are the others.
struct Plateaus {
  Points places;
  std::vector<std::int64_t> labels;
};

struct Clusters {
  /// Each point's row in `modes`; -1 for a weightless point outside every kernel's support.
  std::vector<std::int64_t> labels;
  /// Densest first.
  Points modes;
  std::vector<double> densities;
  std::vector<std::int64_t> sizes;
  Plateaus plateaus;
};

/// Gives each of the field's points the mode that its own path reaches (Wang, Lu and Liu, section
/// 3.2). Where g jumps at the kernel's edge (epanechnikov, cosine), the density has many tiny
/// maxima, and those within half a bandwidth of a denser one count as that one.
Clusters mean_shift(const Field& field);

/// Moves all points and lets them vote again from there, until they have collapsed into clusters
/// (section 4.1). The modes are where the clusters collapsed; the densities are the field's.
Clusters blurring_mean_shift(const Field& field);

/// The row of `modes`, found by mean_shift, that each query's path reaches; -1 if it is none.
std::vector<std::int64_t> predict(const Field& field, PointsView modes, const Plateaus& plateaus,
                                  PointsView queries);

/// Every position of plain mean shift from each start, the start included, up to its mode.
std::vector<Points> paths(const Field& field, PointsView starts);

}  // namespace votefield
