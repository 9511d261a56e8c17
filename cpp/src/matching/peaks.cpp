#include "matching/peaks.hpp"

#include <bit>
#include <functional>
#include <limits>

namespace votefield::matching {
namespace {

using std::size_t;
using std::uint32_t;
using std::uint64_t;

// 16 bits that fall as the offset grows in size.
uint32_t encode(Index offset) {
  return 0xFFFF - static_cast<uint32_t>(offset < 0 ? -2 * offset - 1 : 2 * offset);
}

Index decode(uint64_t code) {
  const auto folded = static_cast<Index>(~code & 0xFFFF);
  return (folded >> 1) ^ -(folded & 1);
}

}  // namespace

size_t PeakFinder::list(const Surface& surface, const Pair& guess) {
  for (size_t axis = 0; axis < 2; ++axis) {
    origin_[axis] = std::clamp(guess[axis], surface.range.low[axis], surface.range.high[axis] - 1);
  }
  const Box range = {surface.range.low - origin_, surface.range.high - origin_};
  const Pair size = range.size();
  if (range.low != coded_.low || range.high != coded_.high) {
    coded_ = range;
    for (size_t axis = 0; axis < 2; ++axis) {
      codes_[axis].resize(size[axis] + kVectorSlack);
      for (Index i = 0; i < size[axis]; ++i) {
        codes_[axis][i] = encode(range.low[axis] + i) << (axis == 0 ? 16 : 0);
      }
    }
  }
  const size_t most = (size[0] + 1) / 2 * ((size[1] + 1) / 2) + kVectorSlack;
  return listed_ = peak_kernels().list({size[0], size[1], surface.stride}, surface.scores,
                                       codes_[0].data(), codes_[1].data(), scores_.fit(most),
                                       places_.fit(most));
}

void PeakFinder::sort_best(size_t wanted) {
  constexpr size_t kFew = 4;
  double* keys = keys_.fit(listed_ + kFew);
  // A score's bits followed by its place are a finite double, which orders as the score does.
  const auto key_of = [scores = scores_.data(), places = places_.data()](size_t i) {
    return std::bit_cast<double>(uint64_t{std::bit_cast<uint32_t>(scores[i])} << 32 |
                                 std::bit_cast<uint32_t>(places[i]));
  };
  if (wanted <= kFew) {  // without a branch to mispredict
    std::fill_n(keys, kFew, -std::numeric_limits<double>::infinity());
    const size_t likely = peak_kernels().thin(listed_, scores_.data(), places_.data());
    for (size_t i = 0; i < likely; ++i) {
      double key = key_of(i);
#pragma GCC unroll 4
      for (size_t k = 0; k < kFew; ++k) {
        const double held = keys[k];
        keys[k] = std::max(held, key);
        key = std::min(held, key);
      }
    }
    return;
  }
  for (size_t i = 0; i < listed_; ++i) keys[i] = key_of(i);
  std::nth_element(keys, keys + wanted, keys + listed_, std::greater());
  std::sort(keys, keys + wanted, std::greater());
}

void PeakFinder::write_best(const Surface& surface, size_t wanted, float* displacements,
                            float* scores) {
  wanted = std::min(wanted, listed_);
  sort_best(wanted);
  for (size_t k = 0; k < wanted; ++k, displacements += 2) {
    const auto key = std::bit_cast<uint64_t>(keys_.data()[k]);
    const Pair shift = origin_ + Pair{decode(key >> 16), decode(key)};
    const Pair from_low = shift - surface.range.low, gaps = {surface.stride, 1};
    const float* peak = surface.scores + from_low[0] * surface.stride + from_low[1];
    const float* corner = peak;
    for (size_t axis = 0; axis < 2; ++axis) {
      const float before = peak[-gaps[axis]], after = peak[gaps[axis]];
      batch_.before[axis][waiting_] = before;
      batch_.after[axis][waiting_] = after;
      corner += (2 * (after >= before - kScoreRounding) - 1) * gaps[axis];
      displacements[1 - axis] = static_cast<float>(shift[axis]);
    }
    batch_.centre[waiting_] = *peak;
    batch_.corner[waiting_] = *corner;
    scores[k] = std::clamp(*peak, -1.0f, 1.0f);
    targets_[waiting_] = displacements;
    if (++waiting_ == PeakBatch::kCapacity) flush();
  }
}

void PeakFinder::flush() {
  peak_kernels().fit(batch_, waiting_);
  for (size_t i = 0; i < waiting_; ++i) {
    targets_[i][0] += batch_.offset[1][i];
    targets_[i][1] += batch_.offset[0][i];
  }
  waiting_ = 0;
}

}  // namespace votefield::matching
