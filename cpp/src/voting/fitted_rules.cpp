#include "voting/fitted_rules.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <utility>

#include "base/progress.hpp"
#include "voting/binned_gaps.hpp"
#include "voting/frame.hpp"
#include "voting/mirrored_points.hpp"
#include "voting/observations.hpp"
#include "voting/pair_sums.hpp"

// Both rules choose one width h for points whitened by their covariance.

namespace votefield {
namespace {

using std::size_t;
using std::numbers::ln2;
using Matrix = Eigen::MatrixXd;

// PairSums::log_mean_vote at the first width. Calls that share the second, which is near the first,
// must err alike, since their differences are taken.
using MeanVote = std::function<double(double, double)>;

// The best h for normal data of unit variance.
double normal_width(double count, double dim) {
  return std::pow(count * (dim + 2) / 4, -1 / (dim + 4));
}

Cloud whiten(PointsView rows, const Frame& frame) {
  return Cloud(rows.count, frame.dim(), [&](size_t begin, size_t end, double* out) {
    frame.enter({rows[begin], end - begin, frame.dim()}, out);
    for (size_t row = begin; row < end; ++row) {
      for (const double scale : frame.scale()) *out++ *= scale;
    }
  });
}

// The deviation of normal data with the points' quartiles. Infinite if those coincide on an axis.
double quartile_deviation(PointsView points, std::span<const double> weights) {
  constexpr double kNormalQuartiles = 1.349;
  const RowSample drawn(points.count, weights, 2048);
  double log_sum = 0;
  for (size_t k = 0; k < points.dim; ++k) {
    const Quantiles sample(points, drawn, k);
    const double spread = (sample.at(0.75) - sample.at(0.25)) / kNormalQuartiles;
    log_sum += spread > 0 ? std::log(spread) : HUGE_VAL;
  }
  return std::exp(log_sum / points.dim);
}

// The roughness of order r is the size of the mean, over all pairs, of the r-th power of the
// Laplacian of a Gaussian of variance t = g^2. This returns its logarithm, with the Gaussian's
// factor (2 pi)^(-d/2) left out, for r = 2 or 3.
//
// By the heat equation the Laplacian is 2 d/dt, so plain sums S at a few widths give it. The
// differences are taken of y = S^(-2/d), which is linear in t both for normal data and for points
// too far apart to see each other.
double log_roughness(const MeanVote& pairs, double dim, double g, int order) {
  constexpr double kStep = 0.15;  // in t
  const double power = dim / 2;
  double logs[4] = {}, y[4] = {};
  for (int i = 0; i <= order; ++i) {
    const double t = 1 + (i - order / 2.0) * kStep;
    logs[i] = pairs(g * std::sqrt(t), g) - power * std::log(t);
    y[i] = std::exp((logs[0] - logs[i]) / power);
  }
  // y at t, and its derivatives over that
  const double middle = order == 2 ? y[1] : (9 * (y[1] + y[2]) - y[0] - y[3]) / 16;
  const double first =
      (order == 2 ? (y[2] - y[0]) / 2 : (27 * (y[2] - y[1]) - y[3] + y[0]) / 24) / kStep / middle;
  const double second = (order == 2 ? y[0] - 2 * y[1] + y[2] : (y[0] - y[1] - y[2] + y[3]) / 2) /
                        (kStep * kStep) / middle;
  const double third = (y[3] - 3 * y[2] + 3 * y[1] - y[0]) / (kStep * kStep * kStep) / middle;
  const double ratio =
      power * (order == 2
                   ? (power + 1) * first * first - second
                   : (power + 1) * first * ((power + 2) * first * first - 3 * second) + third);
  // It is positive in exact arithmetic, and no less than the sums can resolve.
  return logs[0] - power * std::log(middle) + std::log(std::max(ratio, 1e-12)) + order * ln2 -
         (dim + 2 * order) * std::log(g);
}

// Sheather and Jones (1991). The h of least asymptotic squared error has h^(d+4) = d / (2^(d/2) n
// R2). R2 is estimated at a pilot width tied to h, at which each point's own vote cancels the bias
// of smoothing; the tie needs R2 / R3, estimated at the pilots that would suit normal data.
double solve_plugin(const MeanVote& pairs, double count, double dim, double deviation) {
  constexpr int kMostSteps = 40;
  Progress progress(1);
  const auto normal_pilot = [&](int order) {
    const double exponent = dim + 2 * order + 2;
    return deviation * std::numbers::sqrt2 * std::pow(2 / (count * (exponent - 2)), 1 / exponent);
  };
  progress.next(0);
  const double pilot_roughness = log_roughness(pairs, dim, normal_pilot(2), 2);
  const double log_tie = std::log(2 * (dim + 2)) + dim / 2 * ln2 + pilot_roughness -
                         log_roughness(pairs, dim, normal_pilot(3), 3);
  const auto best_log_width = [&](double roughness) {
    return (std::log(dim / count) - dim / 2 * ln2 - roughness) / (dim + 4);
  };

  // Secant steps on ln h, from the h whose pilot has been tried. The slope has known bounds.
  double log_h = ((dim + 6) * std::log(normal_pilot(2)) - log_tie) / (dim + 4);
  double miss = best_log_width(pilot_roughness) - log_h, slope = 0.7;
  for (int steps = 0; steps < kMostSteps && std::abs(miss) > 2e-3 * slope; ++steps) {
    progress.advance(std::ldexp(0.5, -steps));
    const double step = std::clamp(miss / slope, -2.0, 2.0), before = miss;
    log_h += step;
    const double pilot = std::exp((log_tie + (dim + 4) * log_h) / (dim + 6));
    miss = best_log_width(log_roughness(pairs, dim, pilot, 2)) - log_h;
    slope = std::clamp((before - miss) / step, 2 / (dim + 6), 1.0);
  }
  return std::exp(log_h + miss / slope);
}

double plugin_width(const MeanVote& pairs, double count, double dim, double deviation) {
  constexpr double kWidestPilots = 3;
  constexpr int kMostRounds = 24;
  Progress progress(1);
  // The more dimensions, the more own votes outweigh the bias that they are to cancel: in eight, h
  // is a fifth too small. So beyond a line, the rule is corrected by its error on normal data.
  const auto normal_pairs = [&](double h, double) {
    return std::log((1 + (count - 1) * std::pow(1 + 2 / (h * h), -dim / 2)) / count);
  };
  const double normal = normal_width(count, dim);
  const double correction = dim > 1 ? normal / solve_plugin(normal_pairs, count, dim, 1) : 1;
  // Pilots made for the whole spread cannot see into much narrower lumps. Where h shows
  // that they were far too wide, they are made again for the detail that it found.
  for (int round = 1;; ++round) {
    progress.next(0.7 * std::pow(0.3, round - 1));
    const double h = correction * solve_plugin(pairs, count, dim, deviation);
    if (kWidestPilots * h / normal >= deviation || round == kMostRounds) return h;
    deviation = h / normal;
  }
}

// Climbs on ln h from `start` until a maximum is enclosed, then closes in with parabolas.
double likeliest_width(const PairSums& pairs, double start) {
  constexpr double kStride = 0.4, kTolerance = 4e-3, kGolden = 0.382;
  constexpr int kMostTrials = 80;
  struct Trial {
    double x, score;
  };
  Progress progress(1);
  int trials = 0;
  const auto attempt = [&](double x) {
    progress.next(0.2 * std::pow(0.8, trials++));
    return Trial{x, pairs.leave_one_out_score(std::exp(x))};
  };
  Trial best = attempt(std::log(start)), low = attempt(best.x - kStride), high = best;
  if (low.score <= best.score) high = attempt(best.x + kStride);
  while (std::max(low.score, high.score) > best.score && trials < kMostTrials) {
    if (low.score > best.score) {
      high = std::exchange(best, low);
      low = attempt(best.x - std::min(1.5 * (high.x - best.x), ln2));
    } else {
      low = std::exchange(best, high);
      high = attempt(best.x + kStride);
    }
  }
  while (trials < kMostTrials) {
    const double left = best.x - low.x, right = high.x - best.x;
    const double rise = (best.score - low.score) * right, fall = (best.score - high.score) * left;
    double step = rise + fall > 0 ? (rise * right - fall * left) / (2 * (rise + fall)) : 0;
    // A parabola through a far point can be wrong, however little it asks to move.
    if (std::abs(step) < kTolerance) {
      if (std::max(left, right) < kStride / 2) return std::exp(best.x + step);
      step = kGolden * kGolden * (right > left ? right : -left);
    }
    Trial trial = attempt(best.x + step);
    if (trial.score > best.score) std::swap(trial, best);
    (trial.x < best.x ? low : high) = trial;
  }
  return std::exp(best.x);
}

// Without mirror images a rule takes the edge at a wall for detail. Beyond three dimensions they
// would be too many, and the kernel is too wide to resolve an edge.
MirroredPoints with_images(const WeightedPoints& points, const Points& covariance,
                           const Bounds& walls) {
  const size_t dim = covariance.dim;
  if (walls.empty() || dim > 3) return {{{}, dim}, {}};
  // About five of the plug-in rule's widest pilots.
  const double deviations = 6 * std::pow(effective_count(points), -1.0 / (dim + 8));
  std::vector<double> reach;
  for (size_t k = 0; k < dim; ++k) reach.push_back(deviations * std::sqrt(covariance[k][k]));
  return mirror_points(points, walls, reach);
}

// Widens H just enough to be half a step wide in every direction. The ripple that rounding leaves
// in the density is then 1.4%.
void cover_steps(Points& bandwidth, const std::vector<double>& steps) {
  if (std::ranges::max(steps) == 0) return;
  const size_t dim = bandwidth.dim;
  Eigen::Map<Matrix> matrix(bandwidth.values.data(), dim, dim);
  const Matrix factor = Eigen::LLT<Matrix>(matrix).matrixL();
  Matrix halves = Matrix::Zero(dim, dim);
  for (size_t k = 0; k < dim; ++k) halves(k, k) = steps[k] / 2;
  factor.triangularView<Eigen::Lower>().solveInPlace(halves);
  const Eigen::SelfAdjointEigenSolver<Matrix> axes(Matrix(halves * halves.transpose()));
  const Matrix widened =
      factor * axes.eigenvectors() * axes.eigenvalues().cwiseMax(1).cwiseSqrt().asDiagonal();
  matrix = Matrix(widened * widened.transpose()).selfadjointView<Eigen::Lower>();
}

}  // namespace

Points fitted_bandwidth(const WeightedPoints& given, Rule rule, const Bounds& walls) {
  if (!Cloud(given.all).finite) require_finite(given.all, "points");
  const Observations observations(given);
  const WeightedPoints& points = observations.points();
  Points matrix = checked_covariance(points);
  const size_t dim = matrix.dim;
  const MirroredPoints mirrored = with_images(points, matrix, walls);
  const bool open = mirrored.rows.values.empty();
  const PointsView voters = open ? points.rows() : PointsView(mirrored.rows);
  // A line needs no copy: its own deviation is the unit.
  const Cloud whitened =
      dim == 1 ? Cloud(voters) : whiten(voters, Frame(points, matrix, Kernel::gaussian));
  const PointsView inside{whitened.rows.data, points.rows().count, dim};
  const double unit = dim == 1 ? std::sqrt(matrix[0][0]) : 1;

  const double count = effective_count(points);
  // The more points, the finer the differences that decide.
  const PairSums pairs(whitened.rows, open ? points.weights : mirrored.weights, inside.count,
                       1e-5 * std::pow(count, -4.0 / (dim + 5)));
  BinnedGaps gaps(whitened, points.weights);
  const auto mean_vote = [&](double h, double near) {
    return open && gaps.prepare(near * unit) ? gaps.log_mean_vote(h * unit)
                                             : pairs.log_mean_vote(h * unit);
  };
  const double deviation = std::min(1.0, quartile_deviation(inside, points.weights) / unit);
  double h = rule == Rule::plugin
                 ? plugin_width(mean_vote, count, dim, deviation)
                 : likeliest_width(pairs, deviation * normal_width(count, dim) * unit) / unit;
  // Mirrored data can be flat, which asks for any width; but the images end, and so must h.
  if (!open) h = std::min(h, normal_width(count, dim));
  for (double& entry : matrix.values) entry *= h * h;
  cover_steps(matrix, observations.steps());
  return matrix;
}

}  // namespace votefield
