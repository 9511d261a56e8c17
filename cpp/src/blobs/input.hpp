#pragma once

// The checks and conversions of what callers pass.

#include "blobs/layout.hpp"
#include "votefield/blobs.hpp"

namespace votefield::blobs {

constexpr double kLeastRtol = 1e-13;

/// An image, mapped to [-1, 1] so that no solver depends on its units.
struct Samples {
  explicit Samples(const ImageView& image);

  Layout layout;
  Buffer<double> values;
  double middle, half_range;

  /// What a difference of 1 in `values` is in the image.
  double unit() const { return half_range > 0 ? half_range : 1; }

  /// The error in `values` that is `rtol` of the range. A few hot pixels can stretch the range far
  /// beyond the detail that epsilon speaks of, and then it is less.
  double tolerance(double rtol, double image_epsilon) const;
};

/// One sigma an axis, from one number or as many as `rank`.
std::vector<double> checked_sigma(std::vector<double> sigma, size_t rank, const char* name);

void check_epsilon(double epsilon);

/// Refuses blobs whose arrays do not agree, lie outside their image or are not finite.
void check_blobs(const BlobsView& blobs, const char* name);

void check_same_shape(const BlobsView& blobs, const char* name, const Layout& image);

inline Triple<size_t> pixel_of(const BlobsView& blobs, size_t blob, const Layout& layout) {
  return layout.arrange<size_t>(&blobs.centers[blob * layout.shape.size()], 0);
}

/// The blobs that share one sigma.
struct Layer {
  std::span<const double> sigma;
  std::vector<size_t> members;
};
std::vector<Layer> layers_of(const BlobsView& blobs);

}  // namespace votefield::blobs
