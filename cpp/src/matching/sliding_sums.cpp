#include "matching/sliding_sums.hpp"

#include "base/parallel.hpp"
#include "matching/window_sum_kernels.hpp"

namespace votefield::matching {
namespace {

// Fewer rows than this are added pixel by pixel, and more than this many products need a poll.
constexpr Index kBlockRows = 4, kPollEvery = 1 << 20;
constexpr Index kMostKept = 1 << 19;  // beyond the cache, summing again is as fast

}  // namespace

void SlidingSums::add_rows(const Correlation& job, Index strip, Index rows, Index top,
                           std::optional<Index> old_top, double* surfaces) {
  const WindowSumKernels& kernels = window_sum_kernels();
  const FramePatch &first = job.first, &second = job.second;
  const Index left = cuts_[strip], width = cuts_[strip + 1] - left;
  for (const Product& product : job.products) {
    double* surface = surfaces + product.offset;
    firsts_.clear();
    seconds_.clear();
    const auto add = [&](Index row, double sign) {
      for (Index plane = 0; plane < product.planes; ++plane) {
        const double* a = product.first + plane * first.plane_size + row * first.stride + left;
        const double* b = product.second + plane * second.plane_size + row * second.stride + left;
        if (rows >= kBlockRows) {
          kernels.add_block(product.shifts, surface, sign, {a, first.stride}, {b, second.stride},
                            rows, width);
          continue;
        }
        for (Index y = 0; y < rows; ++y) {
          for (Index x = 0; x < width; ++x) {
            firsts_.push_back(sign * a[y * first.stride + x]);
            seconds_.push_back(b + y * second.stride + x);
          }
        }
      }
    };
    add(top, 1);
    if (old_top) add(*old_top, -1);
    kernels.add_pixels(product.shifts, surface, firsts_.data(), seconds_.data(), second.stride,
                       std::ssize(firsts_));
  }
  if (rows * width * job.products.back().end() > kPollEvery) checkpoint();
}

void SlidingSums::descend(const Correlation& job, Index strip, Index row, double* surfaces) {
  const Index height = job.windows.size[0], step = job.windows.step[0], top = row * step;
  const Index length = job.products.back().end();
  const bool afresh = row == 0 || (!kept_steps_ && 2 * step >= height);
  if (afresh) std::fill_n(surfaces, length, 0.0);
  if (!kept_steps_) {
    return afresh ? add_rows(job, strip, height, top, {}, surfaces)
                  : add_rows(job, strip, step, top + height - step, top - step, surfaces);
  }
  // One slot more than is needed lets the newest sums lie beside those that they replace.
  const Index slots = kept_steps_ + 1;
  const auto slot = [&](Index block) {
    return kept_.data() + (strip * slots + block % slots) * length;
  };
  if (afresh) std::fill_n(slot(0), slots * length, 0.0);
  for (Index block = afresh ? 0 : row + kept_steps_ - 1; block < row + kept_steps_; ++block) {
    std::fill_n(slot(block), length, 0.0);
    add_rows(job, strip, step, block * step, {}, slot(block));
    window_sum_kernels().slide(surfaces, slot(block), slot(block + 1), length);
  }
}

void SlidingSums::correlate(const Correlation& job, const SurfaceVisitor& visit) {
  const Pair &size = job.windows.size, &step = job.windows.step, counts = job.tile.windows.size();
  cuts_.clear();
  for (Index i = 0; i < counts[1]; ++i)
    cuts_.insert(cuts_.end(), {i * step[1], i * step[1] + size[1]});
  std::ranges::sort(cuts_);
  cuts_.erase(std::unique(cuts_.begin(), cuts_.end()), cuts_.end());

  const Index strips = std::ssize(cuts_) - 1, length = job.products.back().end();
  const bool whole = strips == 1;  // the strip is the window
  double* const strip_sums = surfaces_.fit((whole ? 1 : strips + 2) * length + kVectorSlack);
  double* const sums = strip_sums + (whole ? 0 : strips * length);
  double* const zeros = sums + length;
  if (!whole) std::fill_n(zeros, length, 0.0);

  const Index steps = size[0] / step[0];
  const bool keeps = counts[0] > 1 && size[0] % step[0] == 0 && step[0] >= 2 * kBlockRows &&
                     steps > 1 && strips * steps * length <= kMostKept;
  kept_steps_ = keeps ? steps : 0;
  if (keeps) kept_.fit(strips * (steps + 1) * length);

  for (Index row = 0; row < counts[0]; ++row) {
    checkpoint();

    if (!whole) std::fill_n(sums, length, 0.0);
    for (Index column = 0, entered = 0, left = 0; column < counts[1]; ++column) {
      const Index begin = column * step[1], end = begin + size[1];
      while (cuts_[entered] < end || cuts_[left] < begin) {
        const double *entering = zeros, *leaving = zeros;
        if (cuts_[entered] < end) {
          double* strip = strip_sums + entered * length;
          descend(job, entered, row, strip);
          entering = strip;
          ++entered;
        }
        if (cuts_[left] < begin) leaving = strip_sums + left++ * length;
        if (!whole) window_sum_kernels().slide(sums, entering, leaving, length);
      }
      visit(job.tile.windows.low + Pair{row, column}, sums);
    }
  }
}

}  // namespace votefield::matching
