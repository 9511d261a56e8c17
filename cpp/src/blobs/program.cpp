#include "blobs/program.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/require.hpp"

namespace votefield::blobs {
namespace {

constexpr double kRounding = 1e-17;

// The largest sum of a row of K.
double highest_eigenvalue(const Triple<double>& sigma, const Layout& layout) {
  double product = 1;
  for (size_t k = 0; k < 3; ++k) {
    const Taps taps = blob_taps(sigma[k], layout.extent[k] / 2 + 1, kRounding);
    product *= std::accumulate(taps.begin(), taps.end(), 0.0);
  }
  return product;
}

// K's response to a chessboard, which is negligible for all but narrow blobs.
double lowest_eigenvalue(const Triple<double>& sigma, const Layout& layout) {
  constexpr double kWide = 2.5;
  constexpr int kReach = 24;
  double product = 1;
  for (size_t k = 0; k < 3; ++k) {
    if (layout.extent[k] == 1) continue;
    if (sigma[k] > kWide) return 0;
    double sum = 1;
    for (int i = 1; i < kReach; ++i) sum += (i % 2 ? -2 : 2) * gaussian(i, sigma[k]);
    product *= sum;
  }
  return product;
}

template <class T>
void clear(Tally<T>& tally) {
  tally = {};
  std::ranges::fill(tally.least, std::numeric_limits<T>::lowest());
  std::ranges::fill(tally.most, std::numeric_limits<T>::max());
}

}  // namespace

template <class T>
Tallies<T>::Tallies(const Layout& layout) : tiles_(layout.tiles.size()) {
  for (Tally<T>& tally : tiles_) clear(tally);
}

template <class T>
Verdict Tallies<T>::collect(double offset) {
  T least = tiles_[0].least[0], most = tiles_[0].most[0];
  double sum = 0, support = 0;
  for (Tally<T>& tally : tiles_) {
    for (size_t lane = 0; lane < Tally<T>::kLanes; ++lane) {
      least = std::max(least, tally.least[lane]);
      most = std::min(most, tally.most[lane]);
      sum += tally.sum[lane];
      support += tally.support[lane];
    }
    clear(tally);
  }
  return {offset + (least + most) / 2, std::max<double>(0, (least - most) / 2), sum, support};
}

template class Tallies<float>;
template class Tallies<double>;

Program::Program(const Samples& image, const std::vector<double>& image_sigma, double image_epsilon,
                 const SupportOptions& options)
    : samples(image),
      layout(image.layout),
      sigma(layout.arrange(image_sigma.data(), 1.0)),
      epsilon(image_epsilon / image.unit()),
      gain(options.C / (options.C + 0.5)),
      ridge(0.5 / (options.C + 0.5)),
      tolerance(image.tolerance(options.rtol, image_epsilon)),
      max_iterations(options.max_iterations),
      lowest(gain * lowest_eigenvalue(sigma, layout) + ridge),
      highest(gain * highest_eigenvalue(sigma, layout) + ridge),
      exact_(layout, taps(std::max(tolerance / 100, kRounding * condition())), gain),
      tallies_(layout) {}

Verdict Program::examine(const double* weights, double offset,
                         const Convolver<double>::Receiver& slopes) {
  exact_.apply(weights, [&](const Run& run, double* blurred) {
    step_kernels().examine(samples.values.data() + run.offset, weights + run.offset, blurred,
                           run.count, ridge, epsilon, offset, tallies_[run.tile]);
    if (slopes) slopes(run, blurred);
  });
  return tallies_.collect(offset);
}

double Program::error(const Verdict& verdict) const {
  // The bounds on the offset pass over NaN, but the sums do not.
  if (!std::isfinite(verdict.sum + verdict.offset)) return std::numeric_limits<double>::infinity();
  return std::max(verdict.residual,
                  highest * std::abs(verdict.sum) / std::max(1.0, verdict.support));
}

double Program::progress(double error) const {
  return error < 1 ? std::log(std::max(error, tolerance)) / std::log(tolerance) : 0;
}

void Program::give_up(const Verdict& verdict, std::int64_t iterations) const {
  std::ostringstream message;
  message << "support_blobs did not converge: after " << iterations
          << " iterations the KKT residual is " << error(verdict) * samples.unit() << ", not "
          << tolerance * samples.unit() << ". "
          << (max_iterations && iterations >= *max_iterations ? "Raise max_iterations or rtol."
                                                              : "Raise rtol, or lower C.");
  throw std::runtime_error(message.str());
}

}  // namespace votefield::blobs
