#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "votefield/image.hpp"

// Loog's support blob machines. An image here has one channel, one to three axes, finite values
// and no mask. Per-axis arguments are in index order, and one number stands for all axes. Bad input
// throws std::invalid_argument; a solver that does not converge throws std::runtime_error.

namespace votefield {

/// The function offset + sum of weight * exp(-|(x - center) / sigma|^2 / 2) (eqs. 11 and 16).
struct Blobs {
  std::vector<std::size_t> shape;
  std::vector<std::int64_t> centers;  ///< one row a blob: the index of its pixel
  std::vector<double> sigmas;         ///< one row a blob
  std::vector<double> weights;
  double offset = 0;
};

/// Blobs, borrowed.
struct BlobsView {
  std::span<const std::size_t> shape;
  std::span<const std::int64_t> centers;
  std::span<const double> sigmas, weights;
  double offset = 0;
};

inline BlobsView view(const Blobs& blobs) {
  return {blobs.shape, blobs.centers, blobs.sigmas, blobs.weights, blobs.offset};
}

enum class BlobSolver {
  matrix_free,  ///< any size
  osqp,         ///< factors the kernel matrix, so it refuses all but small images
};

struct SupportOptions {
  double C = 0.5;
  BlobSolver solver = BlobSolver::matrix_free;
  /// The KKT residual to reach, as a share of the image's range; of less, if hot pixels or a
  /// small epsilon put that over 300 epsilon.
  double rtol = 3e-6;
  /// Without one, a solver goes on for as long as it makes progress.
  std::optional<std::int64_t> max_iterations = {};
  /// Where the solver starts, such as the last result of a sweep.
  std::optional<BlobsView> start = {};
};

struct SupportBlobs {
  Blobs blobs;
  /// The most by which a pixel breaks its optimality condition, in the image's units.
  double kkt_residual = 0;
  std::int64_t iterations = 0;
};

/// Minimises a'(K + I/2C)a/2 - image'a + epsilon |a|_1 subject to sum(a) = 0, where K holds the
/// blobs (eq. 15, corrected). The pixels where a is not zero carry a blob.
SupportBlobs support_blobs(const ImageView& image, const std::vector<double>& sigma, double epsilon,
                           const SupportOptions& options = {});

/// Both arrays are row-major.
struct ScaleSpace {
  std::vector<double> image;
  std::vector<double> sources;
};

/// The f with f = G(f + sources), where the sources are what `image - f` exceeds epsilon by, and G
/// is the Gaussian blur with reflecting borders. With epsilon = 0, f is the blurred image.
ScaleSpace sparse_scale_space(const ImageView& image, const std::vector<double>& sigma,
                              double epsilon);

/// The `count` blobs, of any of these sigmas, that a local search finds to fit the image best,
/// those of most energy first. There are fewer only if the image is already reproduced.
/// No sigmas means 0.7, 1.4, 2.8, 5.6 and 11.2.
Blobs select_blobs(const ImageView& image, std::int64_t count,
                   const std::vector<std::vector<double>>& sigmas = {});

/// The same blobs with the weights and offset that fit `image` in the least-squares sense. Where
/// blobs lie so close that the weights are ill-determined, the error is at most that of a ridge
/// regression with a slight damping; docs/blobs.md gives its size.
Blobs refit(const BlobsView& blobs, const ImageView& image);

/// The sum of the weights at each pixel, row-major (the paper's figure 2).
std::vector<double> coefficients(const BlobsView& blobs);

/// The function, or its derivative of this order along each axis, on the row-major grid of `axes`:
/// rising coordinates for each axis, in which pixel i lies at i. No axes means the image's pixels.
std::vector<double> render(const BlobsView& blobs, std::vector<std::vector<double>> axes = {},
                           const std::vector<std::int64_t>& order = {0});

}  // namespace votefield
