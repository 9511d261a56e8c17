#include "motion/seeds.hpp"

#include <optional>

#include "base/parallel.hpp"
#include "matching/match.hpp"
#include "motion/velocity_votes.hpp"

namespace votefield::flow {
namespace {

using std::size_t;

constexpr Index kCell = 3;  // between windows
constexpr Index kWindow = 5, kVoterCells = 2;
constexpr float kBadMisfit = 0.25f;
// A peak needs kLeastScore to stand, and its vote falls by e for each kScoreScale below 1.
constexpr float kLeastScore = 0.7f, kScoreScale = 0.1f;
constexpr float kLeastBacking = 0.7f;  // of its own vote, which spreading leaves about half of
// A peak stands out if it is short of 1 by under this share of what another is. Stripes do not.
constexpr float kClearRatio = 0.7f, kScoreNoise = 0.01f;
constexpr float kSameShift = 1.5f;  // pixels

struct Seed {
  Index y, x;
  float vx, vy;

  Index to_y() const { return y + std::lround(vy); }
  Index to_x() const { return x + std::lround(vx); }
};

// The cells of a lattice that get a window.
struct Sites {
  Sites(const Plane& misfits, double share)
      : cells{(misfits.size().rows + kCell - 1) / kCell,
              (misfits.size().columns + kCell - 1) / kCell},
        window_of(cells.area(), -1) {
    const auto pixel = [&](Index cell) {
      return std::array{
          std::min(cell / cells.columns * kCell + kCell / 2, misfits.size().rows - 1),
          std::min(cell % cells.columns * kCell + kCell / 2, misfits.size().columns - 1)};
    };
    std::vector<std::pair<float, Index>> worst;

    for (Index cell = 0; cell < cells.area(); ++cell) {
      const auto [y, x] = pixel(cell);
      if (const float misfit = misfits.row(y)[x]; misfit > kBadMisfit || share >= 1)
        worst.emplace_back(-misfit, cell);
    }
    const auto count = std::min(std::ssize(worst),
                                static_cast<Index>(share * static_cast<double>(cells.area()) + 1));
    std::nth_element(worst.begin(), worst.begin() + count, worst.end());
    worst.resize(count);
    std::ranges::sort(worst, {}, &std::pair<float, Index>::second);
    for (const auto& [misfit, cell] : worst) {
      window_of[cell] = static_cast<std::int32_t>(positions.count());
      for (const Index coordinate : pixel(cell))
        positions.values.push_back(static_cast<double>(coordinate));
    }
  }

  // Calls `visit(window, squared distance in cells)`.
  template <class Visit>
  void for_windows_near(Index y, Index x, const Visit& visit) const {
    const Index row = y / kCell, column = x / kCell;
    for (Index r = std::max<Index>(row - kVoterCells, 0);
         r <= std::min(row + kVoterCells, cells.rows - 1); ++r) {
      for (Index c = std::max<Index>(column - kVoterCells, 0);
           c <= std::min(column + kVoterCells, cells.columns - 1); ++c) {
        const std::int32_t window = window_of[r * cells.columns + c];
        if (window >= 0)
          visit(window, static_cast<float>((r - row) * (r - row) + (c - column) * (c - column)));
      }
    }
  }

  Size cells;
  std::vector<std::int32_t> window_of;
  Points positions{{}, 2};
};

// The window's densest peak, if it stands out and its neighbours back it.
std::optional<Seed> elect(const Sites& sites, const Matches& found, size_t window,
                          VelocityVotes& votes) {
  const size_t first = window * found.peaks;
  if (!(found.scores[first] > kLeastScore)) return {};
  const auto y = static_cast<Index>(sites.positions[window][0]),
             x = static_cast<Index>(sites.positions[window][1]);
  // Whole numbers, so that votes are taken back exactly.
  const auto strength = [=](float score, float square) {
    return std::round(0x1p20f * std::exp((score - 1) / kScoreScale - square / 2));
  };
  const auto cast = [&](float sign) {
    sites.for_windows_near(y, x, [&](size_t voter, float square) {
      votes.cast(voter, [&](float score) { return sign * strength(score, square); });
    });
  };
  cast(1);
  const size_t best = votes.densest(window, kLeastScore);
  bool clear = votes.at(best) > kLeastBacking * strength(found.scores[best], 0);
  for (size_t peak = first; peak < first + found.peaks && !std::isnan(found.scores[peak]); ++peak) {
    const bool as_good =
        1 - found.scores[best] + kScoreNoise > kClearRatio * (1 - found.scores[peak]);
    clear &= peak == best || !as_good || votes.at(peak) < votes.at(best) / 2;
  }
  cast(-1);
  if (!clear) return {};
  return Seed{y, x, found.displacements[2 * best], found.displacements[2 * best + 1]};
}

void paint(const Flow& flow, Index y, Index x, float vx, float vy) {
  for (Index row = y - kCell; row <= y + kCell; ++row) {
    std::fill_n(flow.x.row(row) + x - kCell, 2 * kCell + 1, vx);
    std::fill_n(flow.y.row(row) + x - kCell, 2 * kCell + 1, vy);
  }
}

class Lightness {
 public:
  explicit Lightness(const Picture& picture) : valid_(picture.size().area()) {
    const Size size = picture.size();
    size.for_pixels(
        [=, valid = valid_.data(), presence = picture.presence.data()](Index y, Index x, Index at) {
          valid[y * size.columns + x] = presence[at] > 0.5f;
        });
    view = {.data = picture.colors[0].data(),
            .shape = {static_cast<size_t>(size.rows), static_cast<size_t>(size.columns)},
            .strides = {size.stride(), 1, 1},
            .valid = valid_.data()};
  }

  ImageView view;

 private:
  Buffer<std::uint8_t> valid_;
};

}  // namespace

void sow_seeds(const Estimate& forward, const Picture& second, std::array<std::int64_t, 2> search,
               double share, Workspace (&work)[2]) {
  const Size size = forward.size();
  const Sites sites(work[0].mean_misfits, share);
  const size_t count = sites.positions.count();
  if (count == 0 || size.area() < 3) return;
  const Lightness own(*forward.picture), other(second);

  MatchOptions options = {.window = {std::min(kWindow, size.rows), std::min(kWindow, size.columns)},
                          .search = search,
                          .positions = sites.positions};
  const Matches found = match(own.view, other.view, options);

  std::vector<std::optional<Seed>> elected(count);
  parallel_ranges(count, 256, [&](size_t begin, size_t end) {
    VelocityVotes votes(found, search);
    for (size_t window = begin; window < end; ++window)
      elected[window] = elect(sites, found, window, votes);
  });
  std::vector<Seed> seeds;
  Points targets{{}, 2};
  for (const std::optional<Seed>& seed : elected) {
    if (!seed || !size.holds(seed->to_y(), seed->to_x())) continue;
    const Index at = seed->y * size.stride() + seed->x;
    if (std::hypot(seed->vx - forward.flow.x[at], seed->vy - forward.flow.y[at]) < kSameShift / 2)
      continue;
    seeds.push_back(*seed);
    targets.values.insert(targets.values.end(),
                          {static_cast<double>(seed->to_y()), static_cast<double>(seed->to_x())});
  }
  if (seeds.empty()) return;

  options.positions = targets;
  options.peaks = 1;
  const std::vector<float> back = match(other.view, own.view, options).displacements;
  for (size_t i = 0; i < seeds.size(); ++i) {
    const Seed& seed = seeds[i];
    if (!(std::hypot(seed.vx + back[2 * i], seed.vy + back[2 * i + 1]) < kSameShift)) continue;
    paint(work[0].rival, seed.y, seed.x, seed.vx, seed.vy);
    paint(work[1].rival, seed.to_y(), seed.to_x(), -seed.vx, -seed.vy);
  }
}

}  // namespace votefield::flow
