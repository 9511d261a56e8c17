#include "blobs/pace.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace votefield::blobs {
namespace {

// The preconditioner is own * I + Laplacian / neighbours. A rate of zero if no blobs are close.
Pace trading(const Program& program) {
  // Measured on photographs: the share of a blob's neighbours that are blobs where convergence is
  // slowest, and the least eigenvalue of K among blobs that are not neighbours.
  constexpr double kCrowding = 0.33, kApart = 0.05;
  constexpr double kNarrow = 0.8, kOwnShare = 0.85;
  Triple<size_t> radius = {};
  double spread = 0, mass = program.gain;  // the box's variance over the blob's; K's row sum
  for (size_t k = 0; k < 3; ++k) {
    const double sigma = program.sigma[k];
    if (program.layout.extent[k] == 1) continue;
    mass *= std::sqrt(2 * std::numbers::pi) * sigma *
            (1 + 2 * gaussian(2 * std::numbers::pi, 1 / sigma));
    if (sigma < kNarrow) continue;
    radius[k] = static_cast<size_t>(std::clamp<double>(std::round(sigma / 2), 1, kMaxTradeRadius));
    spread = std::max(spread, radius[k] * (radius[k] + 1) / (3 * sigma * sigma));
  }
  if (spread == 0) return {};
  // At frequency w, with u = |sigma w|^2 / 2, K is mass * exp(-u) and the Laplacian <= spread * u.
  const double own = kOwnShare * spread;
  const double highest = mass * spread * std::exp(kOwnShare - 1) + program.ridge * (own + 4.0 / 3);
  const double lowest =
      std::min(program.lowest * (own + kCrowding), (program.lowest + kApart * program.gain) * own);
  Pace pace = heavy_ball(lowest, highest, kBoldest);
  pace.trade_length = pace.length;
  pace.length *= own;
  pace.trade_radius = radius;
  return pace;
}

}  // namespace

Pace heavy_ball(double lowest, double highest, double boldness) {
  const double root = std::sqrt(lowest / highest);
  const double length = boldness / highest / ((1 + root) * (1 + root));
  const double shrink = 1 - std::sqrt(length * lowest);
  return {length, shrink * shrink, -std::log(shrink)};
}

std::vector<Pace> paces_for(const Program& program) {
  constexpr double kTradingCost = 1.3;  // of a step, against a plain one
  std::vector<Pace> paces;
  for (const double boldness : {kBoldest, 2.0, 1.0}) {
    paces.push_back(heavy_ball(program.lowest, program.highest, boldness));
  }
  const Pace with_trades = trading(program);
  if (with_trades.rate > kTradingCost * paces[0].rate) paces.insert(paces.begin(), with_trades);
  return paces;
}

}  // namespace votefield::blobs
