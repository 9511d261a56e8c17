// A layer of blobs is separable, so it is spread along one axis after another.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/progress.hpp"
#include "base/require.hpp"
#include "blobs/gaussian.hpp"
#include "blobs/input.hpp"

namespace votefield {
namespace {

using namespace blobs;

constexpr std::int64_t kMaxOrder = 8;

// A blob along one axis, or a derivative of it, at the coordinates that it reaches.
class Profile {
 public:
  Profile(std::span<const double> coordinates, double sigma, std::int64_t order)
      : coordinates_(coordinates),
        sigma_(sigma),
        order_(order),
        reach_(reach(sigma, kExactTail / std::pow(8.0, order))) {}

  /// The pixels, of so many, whose blobs reach any of the coordinates.
  Range sources(size_t extent) const {
    const auto held = [&](double at) {
      return static_cast<size_t>(std::clamp<double>(at, 0, extent));
    };
    return {held(std::ceil(coordinates_.front() - reach_)),
            held(std::floor(coordinates_.back() + reach_) + 1)};
  }

  /// Moves the blob to a pixel, and returns the coordinates that `values` then belongs to.
  Range move_to(size_t pixel) {
    const auto center = static_cast<double>(pixel);
    const size_t begin =
        std::ranges::lower_bound(coordinates_, center - reach_) - coordinates_.begin();
    const size_t end =
        std::ranges::upper_bound(coordinates_, center + reach_) - coordinates_.begin();
    if (values_.size() < end - begin) {
      values_.resize(end - begin, at(0));
      distances_.resize(end - begin, 0);
    }
    for (size_t i = 0; i < end - begin; ++i) {
      const double distance = coordinates_[begin + i] - center;  // on most grids, as it was before
      if (distance != distances_[i]) values_[i] = at(distances_[i] = distance);
    }
    return {begin, end};
  }

  const double* values() const { return values_.data(); }

 private:
  double at(double distance) const {
    double before = 0, value = gaussian(distance, sigma_);
    for (std::int64_t n = 0; n < order_; ++n) {  // Hermite's recurrence
      before = std::exchange(value, -(distance * value + n * before) / sigma_ / sigma_);
    }
    return value;
  }

  std::span<const double> coordinates_;
  double sigma_;
  std::int64_t order_;
  double reach_;
  std::vector<double> distances_, values_;
};

void add_multiple(double factor, const double* __restrict from, double* __restrict to,
                  size_t count) {
  for (size_t i = 0; i < count; ++i) to[i] += factor * from[i];
}

// A layer's blobs, sorted by their column. The grid is cut into strips of columns, so that the
// stages between the axes stay small.
class Spreader {
 public:
  Spreader(const BlobsView& blobs, const Layer& layer, const Layout& layout,
           const Triple<std::span<const double>>& axes, const Triple<std::int64_t>& order)
      : extent_(layout.extent),
        axes_(axes),
        sigma_(layout.arrange(layer.sigma.data(), 1.0)),
        order_(order),
        starts_(extent_[2] + 2),
        entries_(layer.members.size()) {
    for (const size_t i : layer.members) ++starts_[pixel_of(blobs, i, layout)[2] + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (const size_t i : layer.members) {
      const auto [z, y, x] = pixel_of(blobs, i, layout);
      entries_[starts_[x + 1]++] = {static_cast<std::uint32_t>(z), static_cast<std::uint32_t>(y),
                                    blobs.weights[i]};
    }
  }

  /// The layer's sum at these columns of the grid, row-major.
  std::vector<double> strip(Range columns) const {
    Profile along_z(axes_[0], sigma_[0], order_[0]), along_y(axes_[1], sigma_[1], order_[1]);
    const Range planes = along_z.sources(extent_[0]), rows = along_y.sources(extent_[1]);
    std::vector<double> stage = spread_columns(columns, planes, rows);
    if (!is_flat(1)) stage = spread(stage, along_y, rows, 1, planes.size(), columns.size());
    if (!is_flat(0)) stage = spread(stage, along_z, planes, 0, 1, axes_[1].size() * columns.size());
    return stage;
  }

 private:
  struct Entry {
    std::uint32_t plane, row;
    double weight;
  };

  bool is_flat(size_t k) const {
    return extent_[k] == 1 && axes_[k].size() == 1 && axes_[k][0] == 0 && order_[k] == 0;
  }

  std::vector<double> spread_columns(Range columns, Range planes, Range rows) const {
    Profile profile(axes_[2].subspan(columns.begin, columns.size()), sigma_[2], order_[2]);
    std::vector<double> sums(planes.size() * rows.size() * columns.size());
    const Range sources = profile.sources(extent_[2]);
    for (size_t x = sources.begin; x < sources.end; ++x) {
      if (starts_[x] == starts_[x + 1]) continue;
      if (x % 16 == 0) checkpoint();
      const Range reached = profile.move_to(x);
      for (size_t i = starts_[x]; i < starts_[x + 1]; ++i) {
        const size_t z = entries_[i].plane - planes.begin, y = entries_[i].row - rows.begin;
        if (z >= planes.size() || y >= rows.size()) continue;
        add_multiple(entries_[i].weight, profile.values(),
                     sums.data() + (z * rows.size() + y) * columns.size() + reached.begin,
                     reached.size());
      }
    }
    return sums;
  }

  // From an array of shape (outer, sources, inner) to one of (outer, coordinates of axis k, inner).
  std::vector<double> spread(const std::vector<double>& from, Profile& profile, Range sources,
                             size_t k, size_t outer, size_t inner) const {
    std::vector<double> sums(outer * axes_[k].size() * inner);
    for (size_t o = 0; o < outer; ++o) {
      for (size_t i = 0; i < sources.size(); ++i) {
        const double* line = from.data() + (o * sources.size() + i) * inner;
        if (std::all_of(line, line + inner, [](double value) { return value == 0; })) continue;
        if (i % 16 == 0) checkpoint();
        const Range reached = profile.move_to(sources.begin + i);
        for (size_t j = 0; j < reached.size(); ++j) {
          add_multiple(profile.values()[j], line,
                       sums.data() + (o * axes_[k].size() + reached.begin + j) * inner, inner);
        }
      }
    }
    return sums;
  }

  Triple<size_t> extent_;
  Triple<std::span<const double>> axes_;
  Triple<double> sigma_;
  Triple<std::int64_t> order_;
  std::vector<size_t> starts_;
  std::vector<Entry> entries_;
};

// Returns the number of nodes.
size_t check_axes(const std::vector<std::vector<double>>& axes, size_t rank) {
  require(axes.size() == rank, "axes must hold coordinates for each of the ", rank, " axes, got ",
          axes.size(), ".");
  double nodes = 1;
  for (const std::vector<double>& axis : axes) {
    require(std::ranges::all_of(axis, [](double at) { return std::isfinite(at); }) &&
                std::ranges::is_sorted(axis),
            "axes must hold finite coordinates in rising order.");
    nodes *= static_cast<double>(axis.size());
  }
  require(nodes * sizeof(double) <= physical_memory(), "a grid of ", nodes,
          " nodes does not fit in memory.");
  return static_cast<size_t>(nodes);
}

std::vector<std::int64_t> checked_order(std::vector<std::int64_t> order, size_t rank) {
  require(order.size() == 1 || order.size() == rank, "order must be one number or one an axis (",
          rank, "), got ", order.size(), " numbers.");
  for (const std::int64_t n : order) {
    require(n >= 0 && n <= kMaxOrder, "order must be from 0 to ", kMaxOrder, ", got ", n, ".");
  }
  order.resize(rank, order[0]);
  return order;
}

}  // namespace

std::vector<double> render(const BlobsView& blobs, std::vector<std::vector<double>> axes,
                           const std::vector<std::int64_t>& order) {
  constexpr size_t kStripNodes = 1 << 15, kNarrowestStrip = 32, kWidestStrip = 4096;
  check_blobs(blobs, "blobs");
  const Layout layout(blobs.shape);
  const size_t rank = layout.shape.size();
  for (size_t k = 0, missing = axes.empty() ? rank : 0; k < missing; ++k) {
    std::vector<double>& pixels = axes.emplace_back(layout.shape[k]);
    std::iota(pixels.begin(), pixels.end(), 0.0);
  }
  const size_t nodes = check_axes(axes, rank);
  const auto orders = layout.arrange<std::int64_t>(checked_order(order, rank).data(), 0);
  std::vector<double> result = result_vector<double>(nodes);
  if (nodes == 0) return result;
  if (orders == Triple<std::int64_t>{}) std::ranges::fill(result, blobs.offset);

  static constexpr double kOrigin[] = {0};
  const auto grid = layout.arrange<std::span<const double>>(axes.data(), kOrigin);
  Triple<size_t> step = {};
  for (size_t k = rank, size = 1; k-- > 0; size *= axes[k].size()) step[layout.places[k]] = size;
  const size_t lines = nodes / grid[2].size();
  const size_t width = std::clamp(kStripNodes / lines, kNarrowestStrip, kWidestStrip);

  const std::vector<Layer> layers = layers_of(blobs);
  Progress progress(static_cast<double>(layers.size() * grid[2].size()));
  for (const Layer& layer : layers) {
    const Spreader spreader(blobs, layer, layout, grid, orders);
    parallel_ranges(grid[2].size(), width, [&](size_t begin, size_t end) {
      const std::vector<double> strip = spreader.strip({begin, end});
      const double* from = strip.data();
      for (size_t line = 0; line < lines; ++line) {
        double* to = &result[line / grid[1].size() * step[0] + line % grid[1].size() * step[1]];
        for (size_t x = begin; x < end; ++x) to[x * step[2]] += *from++;
      }
      progress.advance(static_cast<double>(end - begin));
    });
  }
  return result;
}

std::vector<double> coefficients(const BlobsView& blobs) {
  check_blobs(blobs, "blobs");
  const size_t rank = blobs.shape.size();
  std::vector<double> result = result_vector<double>(Layout(blobs.shape).pixels());
  for (size_t i = 0; i < blobs.weights.size(); ++i) {
    size_t pixel = 0;
    for (size_t k = 0; k < rank; ++k) pixel = pixel * blobs.shape[k] + blobs.centers[i * rank + k];
    result[pixel] += blobs.weights[i];
  }
  return result;
}

}  // namespace votefield
