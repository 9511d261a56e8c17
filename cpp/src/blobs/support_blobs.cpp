#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/progress.hpp"
#include "base/require.hpp"
#include "blobs/program.hpp"

namespace votefield {
namespace {

using namespace blobs;

// The iterations grow with its square root, to about a million here.
constexpr double kMaxCondition = 1e10;

void check_options(const SupportOptions& options, const Layout& layout) {
  require(options.C > 0 && std::isfinite(options.C), "C must be positive and finite, got ",
          options.C, ".");
  require(options.rtol >= kLeastRtol && options.rtol <= 0.1, "rtol must be from ", kLeastRtol,
          " to 0.1, got ", options.rtol, ".");
  require(options.max_iterations.value_or(1) >= 1, "max_iterations must be at least 1, got ",
          options.max_iterations.value_or(1), ".");
  if (!options.start) return;
  check_blobs(*options.start, "start");
  check_same_shape(*options.start, "start", layout);
}

// Takes the weights of `start`, unless they are much further from the solution than none are.
void start_from(const BlobsView& start, Program& program, Buffer<double>& weights) {
  const Layout& layout = program.layout;
  for (size_t i = 0; i < start.weights.size(); ++i) {
    weights[layout.offset(pixel_of(start, i, layout))] +=
        start.weights[i] / program.samples.unit() / program.gain;
  }
  if (!(program.error(program.examine(weights.data(), 0)) < kFarFromSolution))
    std::ranges::fill(weights, 0);
}

// The pixels that have a weight, in the image's row-major order.
Blobs list_blobs(const Layout& layout, const double* weights, const std::vector<double>& sigma,
                 double unit) {
  constexpr size_t kGrain = 1 << 14;
  const size_t rank = layout.shape.size(), length = layout.shape.back();
  const size_t lines = layout.pixels() / length, grain = ceil_div(kGrain, length);
  const size_t step = layout.stride[layout.places.back()];
  const auto for_lines = [&](const auto& body) {
    parallel_ranges(lines, grain, [&](size_t begin, size_t end) {
      for (size_t line = begin; line < end; ++line) {
        Triple<size_t> index = {};
        for (size_t k = rank - 1, rest = line; k-- > 0; rest /= layout.shape[k]) {
          index[k] = rest % layout.shape[k];
        }
        body(line, index, weights + layout.offset(layout.arrange<size_t>(index.data(), 0)));
      }
    });
  };
  std::vector<size_t> starts(lines + 1);
  for_lines([&](size_t line, const Triple<size_t>&, const double* row) {
    size_t count = 0;
    for (size_t x = 0; x < length; ++x) count += row[x * step] != 0;
    starts[line + 1] = count;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());

  const size_t count = starts.back();
  Blobs blobs = {layout.shape, result_vector<std::int64_t>(count * rank),
                 result_vector<double>(count * rank), result_vector<double>(count)};
  for_lines([&](size_t line, const Triple<size_t>& index, const double* row) {
    const size_t end = starts[line + 1];
    for (size_t i = starts[line], x = 0; i < end; i += row[x++ * step] != 0) {
      blobs.centers[i * rank + rank - 1] = static_cast<std::int64_t>(x);
      blobs.weights[i] = row[x * step] * unit;
    }
    for (size_t k = 0; k < rank; ++k) {
      for (size_t i = starts[line]; i < end; ++i) {
        if (k + 1 < rank) blobs.centers[i * rank + k] = static_cast<std::int64_t>(index[k]);
        blobs.sigmas[i * rank + k] = sigma[k];
      }
    }
  });
  return blobs;
}

}  // namespace

SupportBlobs support_blobs(const ImageView& image, const std::vector<double>& sigma, double epsilon,
                           const SupportOptions& options) {
  Progress progress(1);
  Samples samples(image);
  const Layout& layout = samples.layout;
  const std::vector<double> sigmas = checked_sigma(sigma, layout.shape.size(), "sigma");
  check_epsilon(epsilon);
  check_options(options, layout);
  if (epsilon >= samples.half_range) return {{layout.shape, {}, {}, {}, samples.middle}};

  Program program(samples, sigmas, epsilon, options);
  require(program.condition() <= kMaxCondition, "C = ", options.C,
          " is too large for this sigma: the problem's condition number would be ",
          program.condition(), ", and may be at most ", kMaxCondition, ".");
  Buffer<double> weights = layout.zeros<double>();
  if (options.start) start_from(*options.start, program, weights);
  progress.next(0.95);
  const auto solve = options.solver == BlobSolver::osqp ? solve_with_osqp : solve_matrix_free;
  const auto [verdict, iterations] = solve(program, weights.data());

  progress.rest();
  samples.values = {};
  const double unit = samples.unit();
  SupportBlobs result = {list_blobs(layout, weights.data(), sigmas, program.gain * unit),
                         verdict.residual * unit, iterations};
  result.blobs.offset = samples.middle + verdict.offset * unit;
  return result;
}

}  // namespace votefield
