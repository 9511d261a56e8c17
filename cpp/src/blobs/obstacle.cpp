// Monotone multigrid. Where the tube does not hold u, it spreads as heat does, which takes a plain
// iteration the longer the larger that area is. So heavy-ball steps settle only the detail, and a
// coarser problem of the same kind gives a correction for the rest.

#include "blobs/obstacle.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <stdexcept>
#include <utility>

#include "base/progress.hpp"
#include "blobs/convolver.hpp"
#include "blobs/pace.hpp"

namespace votefield::blobs {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kSlowestSettled = 0.01;  // of the eigenvalues of I - G, over the highest
constexpr int kStepsPerCycle = 16;
constexpr double kBoldness = 3.5;
constexpr double kCellSide = 4;  // in the filter's sigmas

double variance(const Taps& taps) {
  double sum = 0;
  for (size_t i = 1, radius = radius_of(taps); i <= radius; ++i)
    sum += 2.0 * i * i * taps[radius + i];
  return sum;
}

// Of I - G: its response to a chessboard.
double highest_eigenvalue(const Triple<Taps>& taps) {
  double kept = 1;
  for (const Taps& axis : taps) {
    double odd = 0;
    for (size_t i = radius_of(axis) + 1; i < axis.size(); i += 2) odd += axis[i];
    kept *= std::max(0.0, 1 - 4 * odd);
  }
  return 1 - kept;
}

// Where a pixel of one axis lies among the coarser cells.
struct Link {
  size_t cell, other;  // offsets in the coarser level's storage: its own cell, and the next nearest
  double share;        // of the other, in interpolation
};

// Minimises u'(I - G)u / 2 - force'u for u between `low` and `high`.
class Level {
 public:
  Level(std::span<const size_t> shape, const Triple<Taps>& taps)
      : layout(shape),
        u(layout.zeros<double>()),
        low(layout.zeros<double>()),
        high(layout.zeros<double>()),
        force(layout.zeros<double>()),
        previous_(layout.zeros<double>()),
        blur_(layout, taps, 1, Border::reflect),
        pace_(heavy_ball(kSlowestSettled * highest_eigenvalue(taps), highest_eigenvalue(taps),
                         kBoldness)) {
    add_coarser(taps);
  }

  void cycle() {
    if (coarser_) correct();
    for (int step = 0; step < kStepsPerCycle; ++step) {
      // Half a first step keeps the roughest modes from swinging up.
      relax(step ? pace_.length : pace_.length / (1 + pace_.momentum), step ? pace_.momentum : 0);
    }
  }

  const Layout layout;
  Buffer<double> u, low, high, force;

 private:
  void add_coarser(const Triple<Taps>& taps) {
    Triple<size_t> cells;
    Triple<double> spread;  // the filter's variance, in cells
    volume_ = 1;
    for (size_t k = 0; k < 3; ++k) {
      const double side = kCellSide * std::sqrt(variance(taps[k]) / highest_eigenvalue(taps));
      cells[k] = side < 1.5
                     ? layout.extent[k]
                     : static_cast<size_t>(std::ceil(layout.extent[k] / std::max(side, 2.0)));
      const double ratio = static_cast<double>(layout.extent[k]) / cells[k];
      spread[k] = cells[k] > 1 ? variance(taps[k]) / (ratio * ratio) : 0;
      volume_ *= ratio;
    }
    if (std::ranges::max(spread) == 0 || volume_ == 1) return;

    // For smooth u only the variances count, and the equation may be scaled.
    constexpr double kVariance = 0.5;
    stiffening_ = kVariance / std::ranges::max(spread);
    const Layout coarse(cells);
    Triple<Taps> coarse_taps;
    for (size_t k = 0; k < 3; ++k) {
      const double side = spread[k] * stiffening_ / 2;
      coarse_taps[coarse.places[k]] = side > 0 ? Taps{side, 1 - 2 * side, side} : Taps{1};
      for (size_t i = 0; i < layout.extent[k]; ++i) {
        const double at = (i + 0.5) * cells[k] / layout.extent[k];
        const auto cell = static_cast<size_t>(at);
        const double off_center = at - cell - 0.5;
        const size_t other = off_center < 0 ? cell - (cell > 0) : cell + (cell + 1 < cells[k]);
        const size_t stride = coarse.stride[coarse.places[k]];
        links_[k].push_back({cell * stride, other * stride, std::abs(off_center)});
      }
    }
    coarser_ = std::make_unique<Level>(cells, coarse_taps);
  }

  void relax(double length, double momentum) {
    blur_.apply(u.data(), [&](const Run& run, const double* blurred) {
      const size_t at = run.offset;
      relax_run(&u[at], blurred, &force[at], &low[at], &high[at], length, momentum, run.count,
                &previous_[at]);
    });
    std::swap(u, previous_);
  }

  static void relax_run(const double* now, const double* blurred, const double* force,
                        const double* low, const double* high, double length, double momentum,
                        size_t count, double* __restrict other) {
    for (size_t x = 0; x < count; ++x) {
      const double moved =
          now[x] + momentum * (now[x] - other[x]) + length * (blurred[x] - now[x] + force[x]);
      other[x] = std::min(std::max(moved, low[x]), high[x]);
    }
  }

  // A cell may move as far as all its pixels may.
  void pose_coarser() {
    Level& coarse = *coarser_;
    double* imbalance = previous_.data();
    blur_.apply(u.data(), [&](const Run& run, const double* blurred) {
      for (size_t x = 0, i = run.offset; x < run.count; ++x, ++i)
        imbalance[i] = blurred[x] - u[i] + force[i];
    });
    std::ranges::fill(coarse.u, 0);
    std::ranges::fill(coarse.force, 0);
    std::ranges::fill(coarse.low, -kInfinity);
    std::ranges::fill(coarse.high, kInfinity);
    const double weight = stiffening_ / volume_;
    for (size_t z = 0; z < layout.extent[0]; ++z) {
      for (size_t y = 0; y < layout.extent[1]; ++y) {
        if (y % 64 == 0) checkpoint();
        size_t i = layout.offset({z, y, 0});
        for (const Link& link : links_[2]) {
          const size_t cell = links_[0][z].cell + links_[1][y].cell + link.cell;
          coarse.force[cell] += weight * imbalance[i];
          coarse.low[cell] = std::max(coarse.low[cell], low[i] - u[i]);
          coarse.high[cell] = std::min(coarse.high[cell], high[i] - u[i]);
          ++i;
        }
      }
    }
  }

  void correct() {
    pose_coarser();
    coarser_->cycle();
    coarser_->cycle();
    layout.parallel_runs([&](const Run& run, size_t) {
      const Link &z = links_[0][run.at[0]], &y = links_[1][run.at[1]];
      const auto across = [&](size_t column) {
        const double* line = &coarser_->u[column];
        const auto in_plane = [&](size_t plane) {
          return line[plane + y.cell] + y.share * (line[plane + y.other] - line[plane + y.cell]);
        };
        const double own = in_plane(z.cell);
        return z.other == z.cell ? own : own + z.share * (in_plane(z.other) - own);
      };
      for (size_t x = 0, i = run.offset; x < run.count; ++x, ++i) {
        const Link& link = links_[2][run.at[2] + x];
        const double own = across(link.cell);
        u[i] = std::min(std::max(u[i] + own + link.share * (across(link.other) - own), low[i]),
                        high[i]);
      }
    });
  }

  Buffer<double> previous_;
  Convolver<double> blur_;
  Pace pace_;
  std::unique_ptr<Level> coarser_;
  Triple<std::vector<Link>> links_;
  double volume_ = 1, stiffening_ = 1;  // pixels a cell; the coarser equation's factor
};

// About how far rounding errors can move u in a cycle, along the axis that holds it most loosely.
double rounding_noise(const Layout& layout, const Triple<Taps>& taps) {
  double noise = 0;
  for (size_t k = 0; k < 3; ++k) {
    if (taps[k].size() == 1) continue;
    noise = std::max(noise, 1e-12 * layout.extent[k] * layout.extent[k] / variance(taps[k]));
  }
  return noise;
}

// Copies `now` to `last`, and returns their largest difference.
double catch_up(const Layout& layout, const double* now, double* last) {
  std::vector<double> largest(layout.tiles.size());
  layout.parallel_runs([&](const Run& run, size_t) {
    double most = largest[run.tile];
    for (size_t i = run.offset; i < run.offset + run.count; ++i) {
      most = std::max(most, std::abs(now[i] - std::exchange(last[i], now[i])));
    }
    largest[run.tile] = most;
  });
  return std::ranges::max(largest);
}

}  // namespace

Buffer<double> smoothest_in_tube(const Samples& image, const Triple<Taps>& taps, double tube,
                                 double tolerance) {
  constexpr double kRounding = 1e-12;
  constexpr int kLull = 15, kPatience = 500;  // cycles
  const Layout& layout = image.layout;
  Level level(layout.shape, taps);
  Buffer<double> last = layout.zeros<double>();
  layout.parallel_runs([&](const Run& run, size_t) {
    for (size_t i = run.offset; i < run.offset + run.count; ++i) {
      level.low[i] = image.values[i] - tube;
      level.high[i] = image.values[i] + tube;
      last[i] = level.u[i] = std::clamp(0.0, level.low[i], level.high[i]);
    }
  });
  Progress progress(1);
  double best = kInfinity, before = kInfinity, done = 0;
  for (int idle = 0; idle < kPatience; ++idle) {
    level.cycle();
    const double moved = catch_up(layout, level.u.data(), last.data());
    // The cycles to come move u by a geometric series, which the first cannot tell.
    const double ratio = before < kInfinity ? std::max(moved / before, 0.9) : 1;
    if (moved <= std::max(tolerance * (1 - ratio), kRounding)) return std::move(level.u);
    if (idle >= kLull && moved <= rounding_noise(layout, taps)) return std::move(level.u);
    before = moved;
    if (moved < best / 2) {
      best = moved;
      idle = 0;
    }
    const double now = std::log(best) / std::log(tolerance / 10);
    progress.advance(now - std::exchange(done, now));
  }
  throw std::runtime_error("sparse_scale_space did not converge.");
}

}  // namespace votefield::blobs
