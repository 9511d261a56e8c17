#include "matching/tiles.hpp"

#include <cmath>

#include "base/memory.hpp"
#include "base/require.hpp"
#include "matching/fourier_sums.hpp"

namespace votefield::matching {
namespace {

// Costs are rough counts of cycles.
constexpr double kProductCost = 0.09, kSlideCost = 0.8, kFourierCost = 0.4, kLoadCost = 6;
constexpr double kTaskCost = 2e6;
// The running sums of a tile should stay in the second-level cache, and must stay small.
constexpr double kCachedBytes = 3.5e5, kMostBytes = 6e7;
constexpr Index kTileSide = 128;

double area_of(const Pair& size) {
  return static_cast<double>(size[0]) * static_cast<double>(size[1]);
}

double padded_area(const Pair& shifts) { return area_of({shifts[0], round_up(shifts[1], 8)}); }

double direct_cost(const Pair& window, const Pair& shifts, Index channels) {
  return kProductCost * area_of(window) * padded_area(shifts) * static_cast<double>(channels);
}

double fourier_cost(const Pair& window, const Pair& shifts, Index channels) {
  const double area = area_of(transform_size(window + shifts - Pair{1, 1}));
  return kFourierCost * area * std::log2(area) * static_cast<double>(channels + 1);
}

}  // namespace

Tiling::Tiling(const Windows& windows, Index channels) : windows_(windows), channels_(channels) {
  const Pair& size = windows.size;
  Pair shifts, fresh;  // `fresh` is what a window adds to those before it
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const Index range = std::min(2 * windows.radius[axis] + 1, windows.frame[axis] + size[axis]);
    shifts[axis] = range + 2 * windows.rim[axis];
    shares_[axis] = windows.on_grid && windows.step[axis] <= size[axis];
    fresh[axis] = shares_[axis] ? windows.step[axis] : size[axis];
  }
  const double patch_values = area_of(size + shifts) * static_cast<double>(channels);
  constexpr double kBytesPerValue = 150;
  require(patch_values * kBytesPerValue <= physical_memory(), "a window of ", size[0], "x", size[1],
          " with this search needs more memory than this machine has.");

  const double alone = kLoadCost * patch_values + std::min(direct_cost(size, shifts, channels),
                                                           fourier_cost(size, shifts, channels));
  const double shared = direct_cost({std::min(2 * fresh[0], size[0]), fresh[1]}, shifts, channels) +
                        kSlideCost * padded_area(shifts);
  const double bytes_per_window = (size[1] % fresh[1] ? 16 : 8) * padded_area(shifts);
  const Index overlapping = (size[1] + fresh[1] - 1) / fresh[1];
  const Index most_surfaces = overlapping * (4 + 2 * channels);
  if (alone < shared || static_cast<double>(most_surfaces) * bytes_per_window > kMostBytes) {
    shares_ = {false, false};
  }

  const auto per_task = static_cast<Index>(kTaskCost / alone + 1);
  const auto cached = static_cast<Index>(kCachedBytes / bytes_per_window) - overlapping;
  const Index columns =
      !shares_[1] ? per_task : std::max(3 * overlapping, std::min(cached, kTileSide / fresh[1]));
  const Index rows = !shares_[0] ? per_task / std::min(columns, windows.counts[1])
                                 : std::max(kTileSide * 3 / 4, 4 * size[0]) / fresh[0];
  cut_axis(0, std::max<Index>(rows, 1), shares_[0]);
  cut_axis(1, columns, shares_[1]);
}

// Windows that reach past the frame cost several times more, and so would all in their tile.
void Tiling::cut_axis(std::size_t axis, Index most, bool borders_apart) {
  const Index count = windows_.counts[axis];
  std::vector<Index> ends;
  const Pair middle = {windows_.counts[0] / 2, windows_.counts[1] / 2};
  const auto overhangs = [&](Index i) {
    const Index guess = windows_.guess(middle).value_or(Pair{})[axis];
    const Box own = windows_.pixels(axis == 0 ? Pair{i, 0} : Pair{0, i});
    const auto leaves = [&](Index shift, Index reach) {
      return own.low[axis] + shift - reach < 0 ||
             own.high[axis] + shift + reach > windows_.frame[axis];
    };
    return std::pair(leaves(0, 0), leaves(guess, windows_.radius[axis] + windows_.rim[axis]));
  };
  for (Index i = 1; borders_apart && i < count; ++i) {
    if (overhangs(i) != overhangs(i - 1)) ends.push_back(i);
  }
  ends.push_back(count);
  std::vector<Index>& cuts = cuts_[axis] = {0};
  for (const Index end : ends) {
    const Index begin = cuts.back(), parts = (end - begin + most - 1) / most;
    for (Index part = 1; part <= parts; ++part) {
      cuts.push_back(begin + (end - begin) * part / parts);
    }
  }
}

Box Tiling::windows_of(std::size_t task) const {
  const std::size_t across = cuts_[1].size() - 1, row = task / across, column = task % across;
  return {{cuts_[0][row], cuts_[1][column]}, {cuts_[0][row + 1], cuts_[1][column + 1]}};
}

void Tiling::for_each_tile(const Box& group, const std::function<void(const Tile&)>& visit) const {
  const Pair counts = group.size();
  const auto halve = [&](std::size_t axis) {
    Box before = group, after = group;
    before.high[axis] = after.low[axis] = group.low[axis] + counts[axis] / 2;
    for_each_tile(before, visit);
    for_each_tile(after, visit);
  };
  for (std::size_t axis = 0; axis < 2; ++axis) {
    if (counts[axis] > 1 && !shares_[axis]) return halve(axis);
  }
  Box shifts;
  double largest = 0;
  for (Index row = group.low[0]; row < group.high[0]; ++row) {
    for (Index column = group.low[1]; column < group.high[1]; ++column) {
      const Box own = windows_.shifts({row, column});
      shifts = shifts.joined(own);
      largest = std::max(largest, padded_area(own.size()));
    }
  }
  if (shifts.empty()) return;
  // Guesses that differ widely would have every window try the shifts of all.
  constexpr double kMostWaste = 3;
  if (padded_area(shifts.size()) > kMostWaste * largest) return halve(counts[1] > counts[0]);

  const Box pixels = {windows_.pixels(group.low).low,
                      windows_.pixels(group.high - Pair{1, 1}).high};
  const bool by_fourier =
      group.area() == 1 && fourier_cost(windows_.size, shifts.size(), channels_) <
                               direct_cost(windows_.size, shifts.size(), channels_);
  visit({group, pixels, shifts, by_fourier});
}

}  // namespace votefield::matching
