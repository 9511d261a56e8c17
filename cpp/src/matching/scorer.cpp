#include "matching/scorer.hpp"

#include <cmath>
#include <limits>

#include "base/parallel.hpp"
#include "matching/score_kernels.hpp"

namespace votefield::matching {
namespace {

// Sets the rim of each axis that is not searched.
void close_rim(const Surface& surface, float* scores, const Pair& rim) {
  constexpr float kNoScore = -std::numeric_limits<float>::infinity();
  const Pair size = surface.range.size();
  for (Index row = -1; !rim[1] && row <= size[0]; ++row) {
    scores[row * surface.stride - 1] = scores[row * surface.stride + size[1]] = kNoScore;
  }
  if (rim[0]) return;
  for (const Index row : {Index{-1}, size[0]}) {
    std::fill_n(scores + row * surface.stride - 1, size[1] + 2, kNoScore);
  }
}

}  // namespace

Scorer::Scorer(const FramePair& frames, const Windows& windows)
    : windows_(windows),
      first_(frames.first),
      second_(frames.second),
      first_windows_(first_, windows.size),
      second_windows_(second_, windows.size),
      means_(frames.channels()) {}

// score_overlaps reads the surfaces in this order.
void Scorer::list_products() {
  products_ = {{first_.centred(0), second_.centred(0), first_.channels}};
  if (whole_) return;
  products_.push_back({first_.squares(), second_.presence(), 1});
  for (Index c = 0; c < first_.channels; ++c) {
    products_.push_back({first_.centred(c), second_.presence(), 1});
  }
  if (first_.complete) return;  // the rest are then plain sums over the second frame's windows
  products_.push_back({first_.presence(), second_.presence(), 1});
  products_.push_back({first_.presence(), second_.squares(), 1});
  for (Index c = 0; c < first_.channels; ++c) {
    products_.push_back({first_.presence(), second_.centred(c), 1});
  }
}

double Scorer::least_overlap(const Place& place) {
  const auto area = static_cast<double>(windows_.size[0] * windows_.size[1]);
  double count = area, spread = first_windows_.squares()[place.first];
  bool sure = !std::isnan(spread);
  if (!whole_) {
    count = first_windows_.counts()[place.first];
    for (Index c = 0; c < first_.channels; ++c) {
      spread -= std::pow(first_windows_.sums(c)[place.first], 2) / count;
    }
    sure = spread > first_windows_.floor;
  }
  // A few pixels correlate well by chance.
  const double least = std::ceil(std::max({count / 2, area / 8, 3.0}));
  return count >= least && (sure || first_windows_.flat()[place.first] == 0) ? least : 0;
}

bool Scorer::score_whole(const Place& place, Layout layout, float* scores) {
  const auto area = static_cast<double>(windows_.size[0] * windows_.size[1]);
  for (Index c = 0; c < first_.channels; ++c)
    means_[c] = first_windows_.sums(c)[place.first] / area;
  const double scale = first_windows_.squares()[place.first];
  score_kernels().whole(layout, scores,
                        {place.surface,
                         means_.data(),
                         scale,
                         {second_windows_.sums(0) + place.second, second_.stride},
                         {second_windows_.squares() + place.second, second_.stride},
                         second_.plane_size},
                        first_.channels);
  return second_windows_.has_doubts || std::isnan(scale);
}

bool Scorer::score_overlaps(const Place& place, Layout layout, float* scores,
                            double least_overlap) const {
  const Index channels = first_.channels;
  const auto surface = [&](Index number) {
    return DoubleRows{place.surface.data + number * place.surface_size, place.surface.stride};
  };
  const auto of_second = [&](const double* plain, Index number) {
    return first_.complete ? DoubleRows{plain + place.second, second_.stride} : surface(number);
  };
  const OverlapSums sums = {
      .products = surface(0),
      .counts = of_second(second_windows_.counts(), 2 + channels),
      .first_squares = surface(1),
      .second_squares = of_second(second_windows_.squares(), 3 + channels),
      .first_sums = surface(2),
      .second_sums = of_second(second_windows_.sums(0), 4 + channels),
      .first_plane_size = place.surface_size,
      .second_plane_size = first_.complete ? second_.plane_size : place.surface_size,
      .first_floor = first_windows_.floor,
      .second_floor = second_windows_.floor};
  return score_kernels().overlapping(layout, scores, sums, channels, least_overlap);
}

void Scorer::score(const Tile& tile, const Visitor& visit) {
  first_.load(tile.pixels);
  second_.load(tile.pixels.swept(tile.shifts));
  first_.centre();
  second_.centre();
  if (first_.largest_square == 0 || second_.largest_square == 0) return;
  whole_ = first_.complete && second_.complete;
  first_windows_.sum(windows_.step[0], whole_);
  second_windows_.sum(1, whole_);
  list_products();

  const Correlation job{windows_, tile, first_, second_, products_};
  const Layout all = job.layout();
  // Kernels write whole vectors, and the rim's first column starts a cache line.
  const Index stride = round_up(all.columns + 8, kVectorSlack);
  float* const inner = scores_.fit((all.rows + 3) * stride) + stride + 1;
  float* const scores = inner - windows_.rim[0] * stride - windows_.rim[1];

  const SurfaceVisitor score_window = [&](const Pair& window, const double* surfaces) {
    const Box shifts = windows_.shifts(window);
    if (shifts.empty()) return;
    const Pair corner = windows_.pixels(window).low, skipped = shifts.low - tile.shifts.low;
    const Place place = {first_.offset(corner),
                         second_.offset(corner + shifts.low),
                         {surfaces + skipped[0] * all.stride + skipped[1], all.stride},
                         job.surface_size()};
    const double least = least_overlap(place);
    if (least == 0) return;
    const Layout layout = {shifts.size()[0], shifts.size()[1], stride};
    if (whole_ ? score_whole(place, layout, scores)
               : score_overlaps(place, layout, scores, least)) {
      const double* flat = second_windows_.flat() + place.second;
      for (Index row = 0; row < layout.rows; ++row) {
        const Index down = row * second_.stride;
        const WindowValues values = {{windows_.size[0], windows_.size[1], first_.stride},
                                     first_.values(0) + place.first,
                                     {second_.values(0) + place.second + down, second_.stride},
                                     first_.plane_size,
                                     second_.plane_size};
        if (score_kernels().settle(layout.columns, scores + row * stride, values, flat + down,
                                   first_.channels, least)) {
          checkpoint();
        }
      }
    }
    const Surface surface = {inner, stride, shifts.grown(Pair{} - windows_.rim)};
    close_rim(surface, inner, windows_.rim);
    visit(window, surface);
  };
  tile.by_fourier ? fourier_.correlate(job, score_window) : sliding_.correlate(job, score_window);
}

}  // namespace votefield::matching
