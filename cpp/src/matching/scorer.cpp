#include "matching/scorer.hpp"

#include <cmath>
#include <limits>

#include "base/parallel.hpp"
#include "matching/score_kernels.hpp"

namespace votefield::matching {

Scorer::Scorer(const FramePair& frames, const Windows& windows)
    : windows_(windows),
      first_(frames.first),
      second_(frames.second),
      first_windows_(first_, windows.size),
      second_windows_(second_, windows.size),
      means_(frames.channels()) {}

void Scorer::score(const Tile& tile, const Visitor& visit) {
  first_.load(tile.pixels);
  second_.load(tile.pixels.swept(tile.shifts));
  first_.centre();
  second_.centre();
  if (first_.largest_square == 0 || second_.largest_square == 0) return;
  whole_ = first_.complete() && second_.complete();
  first_windows_.sum(windows_.step[0], whole_);
  second_windows_.sum(1, whole_);
  const bool dense = windows_.step == Pair{1, 1} && tile.windows.size()[1] > 1;
  if (whole_ && dense && (first_.channels == 1 || first_.channels == 3)) {
    score_rows(tile, visit);
  } else {
    score_windows(tile, visit);
  }
}

inline Scorer::Place Scorer::place_of(const Pair& window, const Box& shifts) {
  if (shifts.empty()) return {};
  const Pair corner = windows_.pixels(window).low;
  const Index at = first_.offset(corner);
  double count = windows_.area(), spread = first_windows_.squares()[at];
  bool sure = !std::isnan(spread);
  if (!whole_) {
    count = first_windows_.counts()[at];
    for (Index c = 0; c < first_.channels; ++c) {
      spread -= std::pow(first_windows_.sums(c)[at], 2) / count;
    }
    sure = spread > first_windows_.floor;
  }
  // A few pixels correlate well by chance.
  const double least = std::max(std::max(count / 2, windows_.area() / 8), 3.0);
  if (count < least || (!sure && first_windows_.flat()[at] != 0)) return {};
  return {shifts, at, second_.offset(corner + shifts.low), least};
}

void Scorer::score_rows(const Tile& tile, const Visitor& visit) {
  const Pair shifts = tile.shifts.size(), size = windows_.size, pixels = tile.pixels.size();
  const Index count = tile.windows.size()[1], gap = round_up(shifts[1] + 2 * !windows_.rim[1], 8);
  const Index stride = round_up(count * gap + 8, kVectorSlack) | kVectorSlack;
  float* const all_scores = scores_.fit((shifts[0] + 3) * stride) + stride + kVectorSlack;
  const Index length = shifts[0] * round_up(shifts[1], 8) * pixels[1];
  std::fill_n(column_sums_.fit(length), length, 0.0);

  for (Index bottom = 0; bottom < pixels[0]; ++bottom) {
    checkpoint();
    const Index top = std::max<Index>(bottom + 1 - size[0], 0);
    const Index first_top = top * first_.stride, second_top = top * second_.stride;
    const WindowRow row = {
        .windows = count,
        .width = size[1],
        .first_joining = first_.centred(0) + bottom * first_.stride,
        .second_joining = second_.centred(0) + bottom * second_.stride,
        .first_leaving = top ? first_.centred(0) + first_top - first_.stride : nullptr,
        .second_leaving = top ? second_.centred(0) + second_top - second_.stride : nullptr,
        .first_sums = first_windows_.sums(0) + first_top,
        .first_scales = first_windows_.squares() + first_top,
        .second_sums = second_windows_.sums(0) + second_top,
        .second_scales = second_windows_.squares() + second_top,
        .first_plane_size = first_.plane_size,
        .second_plane_size = second_.plane_size,
        .second_stride = second_.stride,
        .area = windows_.area()};
    const bool filled = bottom + 1 >= size[0];
    score_kernels().descend_row({shifts[0], shifts[1], stride}, column_sums_.data(),
                                filled ? all_scores : nullptr, gap, row, first_.channels);
    for (Index column = 0; filled && column < count; ++column) {
      const Pair window = tile.windows.low + Pair{top, column};
      const Place place = windows_.has_guesses() ? place_of(window, windows_.shifts(window))
                                                 : place_of(window, tile.shifts);
      if (place.least_overlap == 0) continue;
      const Pair skipped = place.shifts.low - tile.shifts.low;
      float* scores = all_scores + column * gap + skipped[0] * stride + skipped[1];
      if (has_doubts_in_whole(place)) settle(place, scores, stride);
      visit(window, finish(place, scores, stride));
    }
  }
}

void Scorer::score_windows(const Tile& tile, const Visitor& visit) {
  list_products(tile);
  const Index stride = round_up(tile.shifts.size()[1] + 8, kVectorSlack);
  float* const scores = scores_.fit((tile.shifts.size()[0] + 4) * stride) + stride + kVectorSlack;
  const SurfaceVisitor score_window = [&](const Pair& window, const double* surfaces) {
    const Place place = place_of(window, windows_.shifts(window));
    if (place.least_overlap == 0) return;
    const Pair skipped = place.shifts.low - tile.shifts.low, size = place.shifts.size();
    const Layout layout = {size[0], size[1], stride};
    if (whole_) score_whole(place, surfaces, skipped, layout, scores);
    if (whole_ ? has_doubts_in_whole(place)
               : score_overlaps(place, surfaces, skipped, layout, scores)) {
      settle(place, scores, stride);
    }
    visit(window, finish(place, scores, stride));
  };
  const Correlation job{windows_, tile, first_, second_, products_};
  tile.by_fourier ? fourier_.correlate(job, score_window) : sliding_.correlate(job, score_window);
}

// score_overlaps reads the surfaces in this order.
void Scorer::list_products(const Tile& tile) {
  products_.clear();
  const auto add = [&](const double* first, const double* second, Index planes,
                       const Pair& shifts) {
    products_.push_back({first,
                         second,
                         planes,
                         {shifts[0], shifts[1], round_up(shifts[1], 8)},
                         products_.empty() ? 0 : products_.back().end()});
  };
  const Pair all = tile.shifts.size();
  add(first_.centred(0), second_.centred(0), first_.channels, all);
  if (whole_) return;
  // A shift along the frame's edge leaves the same pixels of the window inside.
  const Pair distinct = {second_.alike_along(0) ? 1 : all[0],
                         second_.alike_along(1) ? std::min<Index>(8, all[1]) : all[1]};
  add(first_.squares(), second_.presence(), 1, distinct);
  for (Index c = 0; c < first_.channels; ++c)
    add(first_.centred(c), second_.presence(), 1, distinct);
  if (first_.complete()) return;  // the rest are then plain sums over the second frame's windows
  add(first_.presence(), second_.presence(), 1, all);
  add(first_.presence(), second_.squares(), 1, all);
  for (Index c = 0; c < first_.channels; ++c) add(first_.presence(), second_.centred(c), 1, all);
}

void Scorer::score_whole(const Place& place, const double* surfaces, const Pair& skipped,
                         Layout layout, float* scores) {
  for (Index c = 0; c < first_.channels; ++c) {
    means_[c] = first_windows_.sums(c)[place.first] / windows_.area();
  }
  const Index stride = products_[0].shifts.stride;
  const WholeSums sums = {
      .products = {surfaces + skipped[0] * stride + skipped[1], stride},
      .first_means = means_.data(),
      .first_scale = first_windows_.squares()[place.first],
      .second_sums = {second_windows_.sums(0) + place.second, second_.stride},
      .second_scales = {second_windows_.squares() + place.second, second_.stride},
      .second_plane_size = second_.plane_size};
  score_kernels().whole(layout, scores, sums, first_.channels);
}

bool Scorer::has_doubts_in_whole(const Place& place) const {
  return second_windows_.has_doubts || std::isnan(first_windows_.squares()[place.first]);
}

bool Scorer::score_overlaps(const Place& place, const double* surfaces, const Pair& skipped,
                            Layout layout, float* scores) const {
  const Index channels = first_.channels;
  const auto surface = [&](Index number, bool alike_down = false, bool alike_across = false) {
    const Product& product = products_[number];
    const Index stride = alike_down ? 0 : product.shifts.stride;
    return DoubleRows{surfaces + product.offset + skipped[0] * stride + !alike_across * skipped[1],
                      stride};
  };
  const auto of_first = [&](Index number) {
    return surface(number, second_.alike_along(0), second_.alike_along(1));
  };
  const auto of_second = [&](const double* plain, Index number) {
    return first_.complete() ? DoubleRows{plain + place.second, second_.stride} : surface(number);
  };
  const OverlapSums sums = {
      .products = surface(0),
      .counts = of_second(second_windows_.counts(), 2 + channels),
      .first_squares = of_first(1),
      .second_squares = of_second(second_windows_.squares(), 3 + channels),
      .first_sums = of_first(2),
      .second_sums = of_second(second_windows_.sums(0), 4 + channels),
      .first_alike_across = second_.alike_along(1),
      .first_plane_size = products_[2].offset - products_[1].offset,
      .second_plane_size = first_.complete() ? second_.plane_size : products_[1].offset,
      .first_floor = first_windows_.floor,
      .second_floor = second_windows_.floor};
  return score_kernels().overlapping(layout, scores, sums, channels, place.least_overlap);
}

void Scorer::settle(const Place& place, float* scores, Index stride) {
  const Pair size = place.shifts.size();
  const double* flat = second_windows_.flat();
  for (Index row = 0; row < size[0]; ++row, scores += stride) {
    const Index second = place.second + row * second_.stride;
    const WindowValues values = {{windows_.size[0], windows_.size[1], first_.stride},
                                 first_.values(0) + place.first,
                                 {second_.values(0) + second, second_.stride},
                                 first_.plane_size,
                                 second_.plane_size};
    if (score_kernels().settle(size[1], scores, values, flat + second, first_.channels,
                               place.least_overlap)) {
      checkpoint();
    }
  }
}

Surface Scorer::finish(const Place& place, float* scores, Index stride) const {
  constexpr float kNoScore = -std::numeric_limits<float>::infinity();
  const Pair& rim = windows_.rim;
  const Box range = place.shifts.grown(Pair{} - rim);
  const Pair size = range.size();
  scores += rim[0] * stride + rim[1];
  for (Index row = -1; !rim[1] && row <= size[0]; ++row) {
    scores[row * stride - 1] = scores[row * stride + size[1]] = kNoScore;
  }
  if (!rim[0]) {
    std::fill_n(scores - stride - 1, size[1] + 2, kNoScore);
    std::fill_n(scores + size[0] * stride - 1, size[1] + 2, kNoScore);
  }
  return {scores, stride, range};
}

}  // namespace votefield::matching
