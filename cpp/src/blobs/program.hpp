#pragma once

#include <cstdint>
#include <optional>

#include "blobs/convolver.hpp"
#include "blobs/input.hpp"
#include "blobs/step_kernels.hpp"

namespace votefield::blobs {

/// With no weights at all the error is at most 1. Weights beyond this error are no use as a start.
constexpr double kFarFromSolution = 2;

/// How far some weights are from optimal.
struct Verdict {
  double offset;    ///< the one that suits the KKT conditions best
  double residual;  ///< the most by which a pixel then breaks its condition
  double sum, support;
};

/// A Tally for each tile.
template <class T>
class Tallies {
 public:
  explicit Tallies(const Layout& layout);
  Tally<T>& operator[](size_t tile) { return tiles_[tile]; }

  /// The total, for slopes that were taken at `offset`. Counting then starts afresh.
  Verdict collect(double offset);

 private:
  std::vector<Tally<T>> tiles_;
};

/// The quadratic program of eq. 15, in the units of Samples. Its weights are scaled to suit any C:
/// its matrix is gain K + ridge I, whose diagonal is 1, and a blob's own weight is gain times its.
class Program {
 public:
  Program(const Samples& image, const std::vector<double>& image_sigma, double image_epsilon,
          const SupportOptions& options);

  const Samples& samples;
  const Layout& layout;
  const Triple<double> sigma;
  const double epsilon, gain, ridge, tolerance;
  const std::optional<std::int64_t> max_iterations;
  /// Bounds on the matrix's eigenvalues.
  const double lowest, highest;

  double condition() const { return highest / lowest; }

  /// The blobs' taps, cut where that changes a solution by about `error`.
  Triple<Taps> taps(double error) const { return blob_taps(sigma, layout, error / condition()); }

  /// Tests the KKT conditions in double precision. `slopes` gets each run's slopes at `offset`.
  Verdict examine(const double* weights, double offset,
                  const Convolver<double>::Receiver& slopes = {});

  /// The larger of the residual, and what it would grow by if the weights' sum were made zero.
  double error(const Verdict& verdict) const;

  bool is_solved(const Verdict& verdict) const { return error(verdict) <= tolerance; }

  /// The share of the way from a cold start to the tolerance, for a progress bar.
  double progress(double error) const;

  [[noreturn]] void give_up(const Verdict& verdict, std::int64_t iterations) const;

 private:
  Convolver<double> exact_;
  Tallies<double> tallies_;
};

struct Solution {
  Verdict verdict;
  std::int64_t iterations;
};

/// Each improves `weights` until the program's error is within its tolerance, or gives up.
Solution solve_matrix_free(Program& program, double* weights);
Solution solve_with_osqp(Program& program, double* weights);

}  // namespace votefield::blobs
