// The program as OSQP takes it: the variables are the weights a and bounds t on their sizes, and
// the constraints are a - t <= 0, -a - t <= 0 and sum(a) = 0. Half of the ridge is on t, which
// is the same where t = |a|, and draws t there even if epsilon is tiny.

#include "base/require.hpp"
#include "blobs/program.hpp"

#ifndef VOTEFIELD_HAS_OSQP

namespace votefield::blobs {

Solution solve_with_osqp(Program&, double*) {
  refuse("solver \"osqp\" is missing: this copy of votefield was built without OSQP.");
}

}  // namespace votefield::blobs

#else

#include <osqp.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "base/progress.hpp"

namespace votefield::blobs {
namespace {

static_assert(std::is_same_v<OSQPFloat, double>, "OSQP must be built for double precision");

constexpr OSQPInt kStepsPerCheck = 10;

// Compressed columns, filled from left to right.
struct Columns {
  std::vector<OSQPInt> starts = {0}, rows;
  std::vector<double> values;

  void add(size_t row, double value) {
    rows.push_back(static_cast<OSQPInt>(row));
    values.push_back(value);
  }
  void end_column() { starts.push_back(static_cast<OSQPInt>(rows.size())); }

  OSQPCscMatrix matrix(size_t height) {
    OSQPCscMatrix result{};
    result.m = static_cast<OSQPInt>(height);
    result.n = static_cast<OSQPInt>(starts.size() - 1);
    result.p = starts.data();
    result.i = rows.data();
    result.x = values.data();
    result.nzmax = starts.back();
    result.nz = -1;
    return result;
  }
};

// The factor is about a band matrix, and finding it cannot be interrupted.
void check_size(const Layout& layout, const Triple<Taps>& taps) {
  constexpr double kMaxEntries = 2e7, kMaxOperations = 2.5e10, kOtherEntries = 40;
  const auto pixels = static_cast<double>(layout.pixels());
  double band = pixels;
  for (size_t k = 0; k < 3; ++k) {
    if (layout.extent[k] == 1) continue;
    band = std::min(band, pixels / layout.extent[k] * (radius_of(taps[k]) + 1));
  }
  const double operations = pixels * band * band * (1 - band / pixels * 2 / 3);
  require(pixels * (band + kOtherEntries) <= kMaxEntries && operations <= kMaxOperations,
          "image is too large for solver \"osqp\", which would factor a matrix of ",
          layout.pixels(), " rows with a band of ", static_cast<size_t>(band),
          ". Use solver \"auto\".");
}

std::vector<Box> each_pixel(const Layout& layout) { return cover(layout.extent, {1, 1, 1}); }

// The upper triangle: first the weights' columns, then the bounds'.
Columns quadratic_term(const Program& program, const Triple<Taps>& taps) {
  const Triple<size_t>& extent = program.layout.extent;
  Columns matrix;
  size_t column = 0;
  for (const Box& pixel : each_pixel(program.layout)) {
    checkpoint();
    Box near;
    for (size_t k = 0; k < 3; ++k) near[k] = widened(pixel[k], radius_of(taps[k]), extent[k]);
    const auto tap = [&](size_t k, size_t at) {
      return taps[k][at + radius_of(taps[k]) - pixel[k].begin];
    };
    for (size_t z = near[0].begin; z < pixel[0].end; ++z) {
      for (size_t y = near[1].begin; y < near[1].end; ++y) {
        for (size_t x = near[2].begin; x < near[2].end; ++x) {
          const size_t row = (z * extent[1] + y) * extent[2] + x;
          if (row < column) matrix.add(row, program.gain * tap(0, z) * tap(1, y) * tap(2, x));
        }
      }
    }
    matrix.add(column++, program.gain + program.ridge / 2);
    matrix.end_column();
  }
  for (size_t i = 0; i < column; ++i) {
    matrix.add(column + i, program.ridge / 2);
    matrix.end_column();
  }
  return matrix;
}

Columns constraints(size_t pixels) {
  Columns matrix;
  for (const bool weight : {true, false}) {
    for (size_t i = 0; i < pixels; ++i) {
      matrix.add(i, weight ? 1 : -1);
      matrix.add(pixels + i, -1);
      if (weight) matrix.add(2 * pixels, 1);
      matrix.end_column();
    }
  }
  return matrix;
}

void check(OSQPInt code) {
  if (code == OSQP_MEM_ALLOC_ERROR) throw std::bad_alloc();
  if (code != 0) throw std::runtime_error(std::string("OSQP failed: ") + osqp_error_message(code));
}

using Solver = std::unique_ptr<OSQPSolver, decltype(&osqp_cleanup)>;

Solver set_up(const Program& program, const Triple<Taps>& taps, std::span<const size_t> offsets) {
  const size_t pixels = offsets.size();
  Columns quadratic = quadratic_term(program, taps), linear = constraints(pixels);
  std::vector<double> costs(2 * pixels, program.epsilon);
  for (size_t i = 0; i < pixels; ++i) costs[i] = -program.samples.values[offsets[i]];
  std::vector<double> lower(2 * pixels + 1, -OSQP_INFTY), upper(2 * pixels + 1, 0);
  lower.back() = 0;

  OSQPSettings settings;
  osqp_set_default_settings(&settings);
  settings.verbose = 0;
  settings.polishing = 0;
  settings.scaling = 0;
  // This step is about the best, and each change of it would factor the matrix again.
  settings.adaptive_rho = 0;
  settings.rho = 0.75 * std::sqrt(program.lowest);
  settings.sigma = std::min(settings.sigma, program.lowest / 100);
  // The caller applies the same test as for the other solver, so OSQP's own is never to pass.
  settings.max_iter = static_cast<OSQPInt>(
      std::min<std::int64_t>(kStepsPerCheck, program.max_iterations.value_or(kStepsPerCheck)));
  settings.check_termination = 0;
  settings.eps_abs = settings.eps_prim_inf = settings.eps_dual_inf = 1e-30;
  settings.eps_rel = 0;

  const OSQPCscMatrix p = quadratic.matrix(2 * pixels), a = linear.matrix(2 * pixels + 1);
  OSQPSolver* raw = nullptr;
  const OSQPInt code =
      osqp_setup(&raw, &p, costs.data(), &a, lower.data(), upper.data(), a.m, a.n, &settings);
  Solver solver(raw, osqp_cleanup);
  check(code);
  return solver;
}

// Starts from the weights, and from the multipliers that their slopes imply.
void warm_start(OSQPSolver& solver, Program& program, const double* weights,
                std::span<const size_t> offsets, double offset) {
  const size_t pixels = offsets.size();
  const Buffer<double> slopes = program.layout.zeros<double>();
  program.examine(weights, offset, [&](const Run& run, const double* values) {
    std::copy_n(values, run.count, &slopes[run.offset]);
  });
  std::vector<double> primal(2 * pixels), dual(2 * pixels + 1, offset);
  for (size_t i = 0; i < pixels; ++i) {
    const double slope = std::clamp(slopes[offsets[i]], -program.epsilon, program.epsilon);
    primal[i] = weights[offsets[i]];
    primal[pixels + i] = std::abs(primal[i]);
    dual[i] = (program.epsilon + slope + program.ridge * std::max(primal[i], 0.0)) / 2;
    dual[pixels + i] = (program.epsilon - slope - program.ridge * std::min(primal[i], 0.0)) / 2;
  }
  check(osqp_warm_start(&solver, primal.data(), dual.data()));
}

}  // namespace

Solution solve_with_osqp(Program& program, double* weights) {
  const Layout& layout = program.layout;
  const Triple<Taps> taps = program.taps(program.tolerance / 10);
  check_size(layout, taps);
  Solution solution = {program.examine(weights, 0), 0};
  if (program.is_solved(solution.verdict)) return solution;

  std::vector<size_t> offsets;
  for (const auto& [z, y, x] : each_pixel(layout)) {
    offsets.push_back(layout.offset({z.begin, y.begin, x.begin}));
  }
  const Solver solver = set_up(program, taps, offsets);
  warm_start(*solver, program, weights, offsets, solution.verdict.offset);

  const auto enough = static_cast<std::int64_t>(1000 + 100 * std::sqrt(program.condition()));
  const std::int64_t limit = program.max_iterations.value_or(enough);
  Progress progress(1);
  for (double done = 0; !program.is_solved(solution.verdict);) {
    if (solution.iterations >= limit) program.give_up(solution.verdict, solution.iterations);
    check(osqp_solve(solver.get()));
    solution.iterations += solver->settings->max_iter;
    // ADMM's weights only tend to zero. That is where both bounds push harder than they deviate.
    const double *primal = solver->solution->x, *dual = solver->solution->y;
    for (size_t i = 0; i < offsets.size(); ++i) {
      const bool held = std::min(dual[i], dual[offsets.size() + i]) > std::abs(primal[i]);
      weights[offsets[i]] = held ? 0 : primal[i];
    }
    solution.verdict = program.examine(weights, 0);
    const double now = program.progress(program.error(solution.verdict));
    progress.advance(now - std::exchange(done, now));
  }
  return solution;
}

}  // namespace votefield::blobs

#endif
