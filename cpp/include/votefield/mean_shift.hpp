#pragma once

#include <cstdint>
#include <span>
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
/// The same for other starts, of which the field must reach at least one.
Clusters mean_shift(const Field& field, PointsView starts);

/// Moves all points and lets them vote again from there, until they have collapsed into clusters
/// (section 4.1). The modes are where the clusters collapsed; the densities are the field's.
Clusters blurring_mean_shift(const Field& field);

/// The row of `modes`, found by mean_shift, that each query's path reaches; -1 if it is none.
std::vector<std::int64_t> predict(const Field& field, PointsView modes, const Plateaus& plateaus,
                                  PointsView queries);

/// Every position of plain mean shift from each start, the start included, up to its mode.
std::vector<Points> paths(const Field& field, PointsView starts);

/// How modes join, one row a mode. Row 0, the densest, joins none: it has parent -1, an infinite
/// prominence, and NaN for the rest.
struct ModeTree {
  /// The denser mode that this one is merged into.
  std::vector<std::int64_t> parents;
  /// 2 sqrt(N) (1 - sqrt(saddle / peak)), where N is the effective number of points that vote at
  /// the peak: the peak's rise above its saddle, in standard deviations of sampling noise.
  std::vector<double> prominences;
  /// The lowest place on the highest way to a denser mode.
  Points saddles;
  /// 1 - saddle / peak, which is 1 across empty space.
  std::vector<double> depths;
};

/// The tree whose leaves are the modes that mean_shift or blurring_mean_shift found in `field`.
/// If each of its points stands for many, `crowds` has their effective numbers.
ModeTree mode_tree(const Field& field, const Clusters& leaves, std::span<const double> crowds = {});

/// The clusters that are left when some modes of a tree have been merged.
struct Level {
  std::vector<std::int64_t> labels;
  /// Each cluster's densest leaf, in rising order.
  std::vector<std::int64_t> leaves;
  std::vector<std::int64_t> sizes;
  /// Turns what `predict` gives for the leaves into this level's labels.
  std::vector<std::int64_t> label_of_leaf;
  /// A value for which merge_modes gives this level, unless modes on both sides of it tie.
  double prominence;
};

/// Merges the modes whose prominence is below `prominence`. `labels` are those of the leaves.
Level merge_modes(const ModeTree& tree, std::span<const std::int64_t> labels, double prominence);

/// Merges all but the `n_clusters` most prominent modes.
Level cut(const ModeTree& tree, std::span<const std::int64_t> labels, std::int64_t n_clusters);

struct AutoOptions {
  Kernel kernel = Kernel::gaussian;
  Weights weights = {};
  bool blurring = false;
};

struct AutoClusters {
  /// It has the chosen bandwidth, and borrows the points.
  Field field;
  Clusters leaves;
  ModeTree tree;
  /// The clusters.
  Level level;
};

/// Mean shift with the bandwidth and the prominence at which the clusters are most stable. Points
/// with no significant valley between them are one cluster.
AutoClusters auto_mean_shift(PointsView points, const AutoOptions& options = {});

}  // namespace votefield
