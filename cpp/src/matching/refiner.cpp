#include "matching/refiner.hpp"

#include <Eigen/LU>
#include <cmath>

#include "base/parallel.hpp"
#include "matching/interpolation.hpp"

namespace votefield::matching {
namespace {

// In smaller windows, fitting strain and rotation adds more noise than it removes.
constexpr Index kLeastAffineSide = 16;
constexpr int kMostSteps = 8;
// A step leaves about a tenth of the error, so the last one can be this long.
constexpr double kLastStep = 0.004;
// How far a result may lie from the whole displacement of its peak.
constexpr double kReach = 1;
// Windows with more values than this poll between passes.
constexpr Index kLongWindow = 1 << 12;

}  // namespace

Refiner::Refiner(const FramePair& frames, const Windows& windows)
    : windows_(windows),
      first_(frames.first),
      second_(frames.second),
      layout_{windows.size[0], windows.size[1], round_up(windows.size[1], 8)},
      plane_size_(layout_.rows * layout_.stride),
      length_(plane_size_ * first_.channels) {}

void Refiner::load(const Tile& tile) {
  constexpr Index kMargin = kInterpolationTaps / 2 + 1;
  first_.load(tile.pixels.grown({kDerivativeReach, kDerivativeReach}));
  second_.load(tile.pixels.swept(tile.shifts).grown({kMargin, kMargin}));
  resampled_.fit(length_);
  rows_.fit(8 * (layout_.rows + kInterpolationTaps));
  terms_.fit(kAffineTerms * length_);
  probes_.fit(kAffineTerms * length_);
}

bool Refiner::resample(const Pair& corner, const std::array<double, 2>& shift) {
  Pair start;
  std::array<Taps, 2> taps;
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const double whole = std::floor(shift[axis]);
    start[axis] = corner[axis] + static_cast<Index>(whole) + 1 - kInterpolationTaps / 2;
    taps[axis] = interpolation_taps(shift[axis] - whole);
  }
  bool gaps = false;
  for (Index c = 0; c < first_.channels; ++c) {
    gaps |= refine_kernels().interpolate(
        layout_, {second_.values(c) + second_.offset(start), second_.stride}, taps[0].data(),
        taps[1].data(), resampled_.data() + c * plane_size_, rows_.data());
  }
  return gaps;
}

bool Refiner::prepare(const Pair& corner, bool around_gaps) {
  const RefineKernels& kernels = refine_kernels();
  const auto expand = [&](int count) {
    double used = 0;
    for (Index c = 0, at = 0; c < first_.channels; ++c, at += plane_size_) {
      used = kernels.expand(layout_, {first_.values(c) + first_.offset(corner), first_.stride},
                            around_gaps ? resampled_.data() + at : nullptr, count, length_,
                            terms_.data() + at, probes_.data() + at);
    }
    return used;
  };
  const auto area = static_cast<double>(layout_.rows * layout_.columns);
  int count = std::ranges::min(windows_.size) >= kLeastAffineSide ? kAffineTerms : kShiftTerms;
  const double used = expand(count);
  if (used < std::max(area / 4, 6.0)) return false;
  if (count == kAffineTerms && used < area / 2) expand(count = kShiftTerms);

  System system(count, count);
  for (int k = 0; k < count; ++k) {
    if (length_ > kLongWindow) checkpoint();
    kernels.project(probes_.data(), count, length_, terms_.data() + k * length_, &system(0, k));
  }
  // Terms of an axis that is not searched are held at zero.
  for (int k = 1; k < count; ++k) {
    if (windows_.rim[k % 2]) continue;
    system.row(k).setZero();
    system.col(k).setZero();
    system(k, k) = system(0, 0);
  }
  inverse_ = count == kShiftTerms ? System(Eigen::Matrix3d(system).inverse()) : system.inverse();
  return true;
}

void Refiner::refine_peak(const Pair& corner, float* displacement) {
  std::array<double, 2> shift = {displacement[1], displacement[0]};
  const std::array<double, 2> whole = {std::round(shift[0]), std::round(shift[1])};
  for (int step = 0; step < kMostSteps; ++step) {
    if (length_ > kLongWindow) checkpoint();
    const bool gaps = resample(corner, shift);
    if (gaps || !prepared_) {
      prepared_ = false;
      if (!prepare(corner, gaps)) return;
      prepared_ = !gaps;
    }
    const auto count = static_cast<int>(inverse_.rows());
    Terms sums(count);
    refine_kernels().project(probes_.data(), count, length_, resampled_.data(), sums.data());
    const Eigen::Vector3d fit = inverse_.topRows<3>().lazyProduct(sums);
    double longest = 0;
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const double move = windows_.rim[axis] ? -fit[static_cast<int>(2 - axis)] / fit[0] : 0;
      shift[axis] += move;
      if (!(fit[0] > 0 && std::abs(shift[axis] - whole[axis]) <= kReach)) return;
      longest = std::max(longest, std::abs(move));
    }
    if (longest < kLastStep) break;
  }
  displacement[0] = static_cast<float>(shift[1]);
  displacement[1] = static_cast<float>(shift[0]);
}

void Refiner::refine(const Pair& window, float* displacements, std::size_t count) {
  const Pair corner = windows_.pixels(window).low;
  prepared_ = false;
  for (std::size_t k = 0; k < count && !std::isnan(displacements[2 * k]); ++k) {
    if (k % 64 == 63) checkpoint();
    refine_peak(corner, displacements + 2 * k);
  }
}

}  // namespace votefield::matching
