// Preconditioned conjugate gradients on the normal equations. The offset is taken out of them by
// keeping every image at a mean of zero.

#include "blobs/least_squares.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/progress.hpp"
#include "blobs/convolver.hpp"
#include "blobs/inverse_gram.hpp"

namespace votefield::blobs {
namespace {

using Vector = std::vector<double>;

double dot(const Vector& a, const Vector& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

// The matrix whose columns are the blobs.
class Design {
 public:
  Design(const BlobsView& blobs, const Layout& layout)
      : layout_(layout),
        layers_(layers_of(blobs)),
        sparse_(layout.zeros<double>()),
        dense_(layout.storage()) {
    for (size_t i = 0; i < blobs.weights.size(); ++i) {
      places_.push_back(layout.offset(pixel_of(blobs, i, layout)));
    }
  }

  /// Adds `factor` times the blobs' sum to the image.
  void add(const Vector& weights, double factor, double* image) {
    for (const Layer& layer : layers_) {
      for (const size_t i : layer.members) sparse_[places_[i]] += factor * weights[i];
      filter_for(layer).apply(sparse_.data(), [&](const Run& run, const double* values) {
        for (size_t x = 0; x < run.count; ++x) image[run.offset + x] += values[x];
      });
      for (const size_t i : layer.members) sparse_[places_[i]] = 0;
    }
  }

  Vector correlate(const double* image) {
    Vector products(places_.size());
    for (const Layer& layer : layers_) {
      filter_for(layer).apply(image, [&](const Run& run, const double* values) {
        std::copy_n(values, run.count, &dense_[run.offset]);
      });
      for (const size_t i : layer.members) products[i] = dense_[places_[i]];
    }
    return products;
  }

 private:
  Convolver<double> filter_for(const Layer& layer) const {
    return {layout_, blob_taps(layout_.arrange(layer.sigma.data(), 1.0), layout_, kExactTail)};
  }

  const Layout& layout_;
  std::vector<Layer> layers_;
  std::vector<size_t> places_;
  Buffer<double> sparse_, dense_;
};

// The sum over the pixels of `term(offset)`.
template <class Term>
double sum_over(const Layout& layout, const Term& term) {
  Vector sums(layout.tiles.size());
  layout.parallel_runs([&](const Run& run, size_t) {
    double even = 0, odd = 0;
    for (size_t x = 0; x < run.count; x += 2) {
      even += term(run.offset + x);
      if (x + 1 < run.count) odd += term(run.offset + x + 1);
    }
    sums[run.tile] += even + odd;
  });
  return std::reduce(sums.begin(), sums.end());
}

struct Moments {
  double mean, squares;
};

// Subtracts the mean.
Moments center(const Layout& layout, double* image) {
  const double mean = sum_over(layout, [=](size_t i) { return image[i]; }) / layout.pixels();
  return {mean, sum_over(layout, [=](size_t i) {
            image[i] -= mean;
            return image[i] * image[i];
          })};
}

class Fit {
 public:
  Fit(const BlobsView& blobs, const Samples& image)
      : weights(blobs.weights.begin(), blobs.weights.end()),
        image_(image),
        layout_(image.layout),
        design_(blobs, layout_),
        residual_(layout_.storage()),
        change_(layout_.storage()) {
    for (double& weight : weights) weight /= image.unit();
    find_residual();
    if (left.squares <=
        sum_over(layout_, [&](size_t i) { return image.values[i] * image.values[i]; }))
      return;
    std::ranges::fill(weights, 0);  // they were for another image
    find_residual();
  }

  /// Blobs far closer than their sigma leave directions that gain a little for ever more steps, so
  /// the demand on a step grows. False if that, and not the tolerance, ended the descent.
  bool descend(const InverseGram& inverse, double tolerance) {
    constexpr size_t kWindow = 3;
    constexpr double kImpatience = 5e-10, kRounding = 1e-26, kUsualSteps = 30;
    Progress progress(1);
    Vector errors = {left.squares}, direction(weights.size());
    for (double slope = 1, steps = 1; left.squares > kRounding * layout_.pixels(); ++steps) {
      if (!step(inverse, direction, slope)) break;
      progress.advance(std::exp(-steps / kUsualSteps) / kUsualSteps);
      errors.push_back(left.squares);
      if (steps < kWindow) continue;
      const double gain = errors.rbegin()[kWindow] / left.squares - 1;
      if (gain <= tolerance) break;
      if (gain <= kImpatience * steps * steps * steps) return false;
    }
    return true;
  }

  Vector weights;
  Moments left;  ///< of the image less the blobs

 private:
  void find_residual() {
    std::ranges::copy(image_.values, residual_.begin());
    design_.add(weights, -1, residual_.data());
    left = center(layout_, residual_.data());
  }

  // False if there is no way down.
  bool step(const InverseGram& inverse, Vector& direction, double& slope) {
    const Vector pull = design_.correlate(residual_.data()), steered = inverse(pull);
    const double before = std::exchange(slope, dot(pull, steered)), kept = slope / before;
    for (size_t i = 0; i < pull.size(); ++i) direction[i] = steered[i] + kept * direction[i];
    std::ranges::fill(change_, 0);
    design_.add(direction, 1, change_.data());
    const Moments moved = center(layout_, change_.data());
    // A sum of blobs that is constant but for rounding is the offset's business.
    if (!(slope > 0 && moved.squares > 1e-24 * moved.mean * moved.mean * layout_.pixels()))
      return false;

    const double length = dot(pull, direction) / moved.squares;
    for (size_t i = 0; i < pull.size(); ++i) weights[i] += length * direction[i];
    left.mean -= length * moved.mean;
    left.squares = sum_over(layout_, [&](size_t i) {
      residual_[i] -= length * change_[i];
      return residual_[i] * residual_[i];
    });
    return true;
  }

  const Samples& image_;
  const Layout& layout_;
  Design design_;
  Buffer<double> residual_, change_;
};

}  // namespace

void fit_weights(Blobs& blobs, const Samples& image, double tolerance) {
  Progress progress(1);
  progress.next(0.05);
  const InverseGram sparse = sparse_inverse_gram(view(blobs), image.layout);
  Fit fit(view(blobs), image);
  progress.rest();
  if (!fit.descend(sparse, tolerance) && blobs.weights.size() <= kMaxDenseBlobs) {
    fit.descend(dense_inverse_gram(view(blobs), image.layout), tolerance);
  }
  for (size_t i = 0; i < fit.weights.size(); ++i) blobs.weights[i] = fit.weights[i] * image.unit();
  blobs.offset = image.middle + fit.left.mean * image.unit();
}

}  // namespace votefield::blobs

namespace votefield {

Blobs refit(const BlobsView& given, const ImageView& image) {
  blobs::check_blobs(given, "blobs");
  const blobs::Samples samples(image);
  blobs::check_same_shape(given, "blobs", samples.layout);
  Blobs result = {samples.layout.shape,
                  {given.centers.begin(), given.centers.end()},
                  {given.sigmas.begin(), given.sigmas.end()},
                  {given.weights.begin(), given.weights.end()}};
  constexpr double kTolerance = 1e-10;
  blobs::fit_weights(result, samples, kTolerance);
  return result;
}

}  // namespace votefield
