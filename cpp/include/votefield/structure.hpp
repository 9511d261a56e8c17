#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "votefield/image.hpp"
#include "votefield/points.hpp"

// Second-order voting (Wang, Lu and Liu, section 2). A voter whose tensor has the eigenvalues l[k],
// and the projectors P[k] on its first k eigenvectors, casts at distance s in the unit direction r
//
//   exp(-s^2 / 2 h^2) R sum_k (l[k] - l[k + 1]) (P - (r'P r P + 2 P r r'P) / (k + 2)) R,
//
// with R = I - 2 r r'. No vote is cast within 1e-9 h. Those of points fade to zero between 4 h and
// 4.07 h, and those of an image between 3 h and 3.17 h.

namespace votefield {

/// The votes that some places received. The arrays are row-major, with one place a row.
template <class Real>
struct BasicStructure {
  std::size_t dim = 0;
  /// (places, dim, dim).
  std::vector<Real> tensors;
  /// (places, dim): each eigenvalue less the next smaller one, and last the smallest.
  std::vector<Real> saliency;
  /// (places, dim, dim): one eigenvector a row, normals first.
  std::vector<Real> directions;
  /// 1 on a curve, 2 on a surface, and so on; 0 at a junction, or where no direction stands out.
  std::vector<std::int32_t> dimension;
};

using Structure = BasicStructure<double>;

struct TensorVoteOptions {
  /// h, the standard deviation of the votes' decay.
  double bandwidth = 0;
  /// `normals_per_point` successive rows for each point, of any length. They need only span its
  /// normal space. Without them the points start as balls.
  std::optional<PointsView> normals = {};
  std::size_t normals_per_point = 1;
  /// Where the last pass is collected; at the points by default.
  std::optional<PointsView> queries = {};
  /// After each pass but the last, a point takes the eigenvectors that it received, drops the
  /// ball part and sharpens the other saliencies. docs/structure.md gives the rule.
  std::int64_t passes = 2;
};

/// The curves, surfaces and junctions that points lie on.
Structure tensor_vote(PointsView points, const TensorVoteOptions& options);

enum class Feature {
  ridges,  ///< bright or dark, whichever stand out more
  bright,
  dark,
  edges,
};

Feature feature_named(std::string_view name);
std::string_view name_of(Feature feature);

struct ImageVoteOptions {
  /// In pixels: one number, or one an axis. Those describe pixels that are not square, and the
  /// results are in the space where they are all the same length.
  std::vector<double> bandwidth;
  Feature feature = Feature::ridges;
  /// The Gaussian blur before features are taken, in pixels of the finest axis. By default it is a
  /// sixth of the bandwidth, and at least 1.
  std::optional<double> sigma = {};
  /// Ridges are sought at this many blurs, each twice the one before. Edges use the first.
  std::int64_t scales = 3;
  /// Features of no more contrast than this do not vote. By default it follows the noise.
  std::optional<double> threshold = {};
  /// After each pass but the last, features that received little support are weakened.
  std::int64_t passes = 2;
};

struct ImageStructure {
  /// One row a pixel, with directions in the order of the axes.
  BasicStructure<float> structure;
  /// With all that was chosen filled in.
  ImageVoteOptions options;
};

/// Lets the ridges or edges of a one-channel image or volume vote at every pixel. A long, straight
/// feature gets about its contrast as its saliency. Pixels that are left out only receive votes.
ImageStructure tensor_vote_image(const ImageView& image, const ImageVoteOptions& options);

}  // namespace votefield
