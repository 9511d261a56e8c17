// Preconditioned conjugate gradients on the normal equations. The offset is taken out of them by
// keeping every image at a mean of zero.

#include "blobs/least_squares.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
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

  /// Plain least squares, until three steps lower the error by under `tolerance` of it. False if
  /// that does not happen soon, as when blobs lie far closer than their sigma.
  bool settle(const InverseGram& inverse, double tolerance) {
    constexpr size_t kWindow = 3, kMaxSteps = 100;
    Progress progress(kMaxSteps);
    Descent descent = {Vector(weights.size()), Vector(weights.size())};
    for (Vector errors; errors.size() < kMaxSteps; progress.advance(1)) {
      errors.push_back(left.squares);
      if (errors.size() > kWindow && errors.rbegin()[kWindow] <= (1 + tolerance) * left.squares)
        return true;
      if (is_exact() || !step(inverse, pull(descent), descent)) return true;
    }
    return false;
  }

  /// Minimises the error plus the sum of penalty * weight^2. It has converged when the latter half
  /// of all steps gained next to nothing, or when the slopes prove that no more is left to gain.
  void converge(const InverseGram& inverse, const Vector& penalties) {
    constexpr double kGap = 2e-3;  // 0.01 dB
    constexpr double kUsualSteps = 200;
    constexpr size_t kMinSteps = 40, kMaxSteps = 20000;
    Progress progress(1);
    Descent descent = {penalties, Vector(weights.size())};
    Vector costs;
    for (size_t steps = 0; steps < kMaxSteps; ++steps) {
      const Vector slopes = pull(descent);
      double cost = left.squares, gap = 0;
      for (size_t i = 0; i < weights.size(); ++i) {
        cost += penalties[i] * weights[i] * weights[i];
        gap += slopes[i] * slopes[i] / penalties[i];
      }
      costs.push_back(cost);
      if (steps >= kMinSteps) gap = std::min(gap, costs[steps / 2] - cost);
      if (gap <= kGap * cost || is_exact()) return;
      if (!step(inverse, slopes, descent)) break;
      progress.advance(std::exp(-(steps / kUsualSteps)) / (kUsualSteps + 1));
    }
    throw std::runtime_error(
        "the least-squares fit of the weights did not converge. Use fewer or narrower blobs.");
  }

  void write_to(Blobs& blobs) const {
    for (size_t i = 0; i < weights.size(); ++i) blobs.weights[i] = weights[i] * image_.unit();
    blobs.offset = image_.middle + left.mean * image_.unit();
  }

  Vector weights;
  Moments left;  ///< of the image less the blobs

 private:
  struct Descent {
    Vector penalties, direction;
    double slope = 1;
  };

  void find_residual() {
    std::ranges::copy(image_.values, residual_.begin());
    design_.add(weights, -1, residual_.data());
    left = center(layout_, residual_.data());
  }

  bool is_exact() const { return left.squares <= 1e-26 * layout_.pixels(); }

  Vector pull(const Descent& descent) {
    Vector slopes = design_.correlate(residual_.data());
    for (size_t i = 0; i < slopes.size(); ++i) slopes[i] -= descent.penalties[i] * weights[i];
    return slopes;
  }

  // False if there is no way down.
  bool step(const InverseGram& inverse, const Vector& pull, Descent& descent) {
    auto& [penalties, direction, slope] = descent;
    const Vector steered = inverse(pull);
    const double before = std::exchange(slope, dot(pull, steered)), kept = slope / before;
    for (size_t i = 0; i < pull.size(); ++i) direction[i] = steered[i] + kept * direction[i];
    std::ranges::fill(change_, 0);
    design_.add(direction, 1, change_.data());
    const Moments moved = center(layout_, change_.data());
    double curvature = moved.squares;
    for (size_t i = 0; i < pull.size(); ++i)
      curvature += penalties[i] * direction[i] * direction[i];
    // A sum of blobs that is constant but for rounding is the offset's business.
    if (!(slope > 0 && curvature > 1e-24 * moved.mean * moved.mean * layout_.pixels()))
      return false;

    const double length = dot(pull, direction) / curvature;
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

InverseGram rough_inverse_gram(const BlobsView& blobs, const Layout& layout) {
  constexpr Sparsity kShortRows = {16, 16, 0.01};
  constexpr double kJitter = 1e-6;
  return sparse_inverse_gram(blobs, layout, kShortRows, kJitter);
}

// Among crowded blobs, each tenfold rise of the weights gains a little more, far beyond what double
// precision holds. A slight price on the blobs' own energy gives the fit one answer.
void fit_crowded(const BlobsView& blobs, const Layout& layout, Fit& fit) {
  const bool dense = blobs.weights.size() <= kMaxDenseBlobs, volume = layout.extent[0] > 1;
  // The least that each preconditioner resolves within about a thousand steps.
  const double damping = dense ? 1e-16 : volume ? 1e-6 : layers_of(blobs).size() > 1 ? 1e-8 : 1e-10;
  const size_t width = volume ? 64 : 96;
  const Sparsity long_rows = {width, 2 * width, 1e-12};
  Vector penalties = energies_of(blobs, layout);
  for (double& penalty : penalties) penalty *= damping;
  fit.converge(dense ? dense_inverse_gram(blobs, layout)
                     : sparse_inverse_gram(blobs, layout, long_rows, damping),
               penalties);
}

}  // namespace

double improve_weights(Blobs& blobs, const Samples& image) {
  constexpr double kTolerance = 1e-5;
  Progress progress(1);
  Fit fit(view(blobs), image);
  progress.next(0.9);
  if (!fit.settle(rough_inverse_gram(view(blobs), image.layout), kTolerance) &&
      blobs.weights.size() <= kMaxDenseBlobs) {
    progress.rest();
    fit.settle(dense_inverse_gram(view(blobs), image.layout), kTolerance);
  }
  fit.write_to(blobs);
  return fit.left.squares / image.layout.pixels();
}

void fit_weights(Blobs& blobs, const Samples& image) {
  constexpr double kTolerance = 1e-10;
  Progress progress(1);
  Fit fit(view(blobs), image);
  progress.next(0.1);
  const bool settled = fit.settle(rough_inverse_gram(view(blobs), image.layout), kTolerance);
  fit.write_to(blobs);
  if (settled) return;
  const double undamped = fit.left.squares;
  progress.rest();
  fit_crowded(view(blobs), image.layout, fit);
  if (fit.left.squares < undamped) fit.write_to(blobs);  // damping can cost a close fit more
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
  blobs::fit_weights(result, samples);
  return result;
}

}  // namespace votefield
