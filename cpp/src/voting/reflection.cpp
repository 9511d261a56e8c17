#include "votefield/reflection.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "base/require.hpp"
#include "voting/density_grid.hpp"
#include "voting/field_state.hpp"
#include "voting/kernel.hpp"
#include "voting/mirrors.hpp"

// Half of rtol goes to the open field's sums, a quarter to the images left out, and a quarter to
// errors in the images that are small beside their query's own sum.

namespace votefield {
namespace {

using std::size_t;

// Checks the walls first, since a bandwidth rule reads them.
FieldOptions open_options(PointsView points, const Bounds& walls, FieldOptions options) {
  const WeightedPoints kept(points, options.weights);
  require(walls.size() == points.dim, "reflect needs one (low, high) for each of the ", points.dim,
          " axes, got ", walls.size(), ".");
  const Cloud cloud(kept.rows());
  if (!cloud.finite) require_finite(points, "points");
  for (size_t k = 0; k < points.dim; ++k) {
    const auto [low, high] = walls[k];
    require(low < high, "reflect must have low below high, but axis ", k, " has (", low, ", ", high,
            ").");
    for (size_t row = 0; cloud.box.low[k] < low || cloud.box.high[k] > high; ++row) {
      const double x = kept.rows()[row][k];
      require(x >= low && x <= high, "points must lie within reflect, but row ",
              kept.original_row(row), " has ", x, " on axis ", k, ", outside (", low, ", ", high,
              ").");
    }
  }
  if (const Rule* rule = std::get_if<Rule>(&options.bandwidth)) {
    options.bandwidth = rule_bandwidth(kept, *rule, options.kernel, walls);
  }
  if (options.rtol > 0 && options.rtol < 1) options.rtol /= 2;  // others are refused as given
  return options;
}

double log_quarter_rtol(const Field::State& state) {
  return std::log(std::clamp(state.rtol, std::numeric_limits<double>::epsilon(), 0.01) / 2);
}

// ln of the open density at the centre of a kernel that had all the weight.
double log_peak(const Field::State& state) {
  return state.density_request(Payload::values, Finish::scaled).log_scale +
         std::log(state.voters.total_weight);
}

// Results below this underflow.
constexpr double kLogOfLeast = -746;

void clear_outside(const Mirrors& mirrors, PointsView queries, Points& results, double nothing) {
  parallel_ranges(queries.count, 1 << 15, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) {
      if (!mirrors.contain(queries[row])) std::fill_n(results[row], results.dim, nothing);
    }
  });
}

// Calls `add(row, ln of an image's density)` for the images of each query. Their errors, and the
// images left out, are each within a quarter of rtol of exp(log_size(row)).
template <class Size, class Add>
void add_image_densities(const ReflectedField& field, PointsView queries, const Size& log_size,
                         const Add& add) {
  const Field::State& state = field.open().state();
  const double peak = log_peak(state), quarter = log_quarter_rtol(state);
  // Images lie in the tails, where a grid can answer only if it is told what error is harmless. A
  // query that is itself far out would make that too small for all.
  const double faint = peak - std::log(1e3 * state.voters.count());
  const auto sum = [&](const MirrorImages& images) {
    std::vector<std::uint32_t> parts[2];
    double least = HUGE_VAL;
    for (size_t image = 0; image < images.rows.size(); ++image) {
      const double size = log_size(images.rows[image]);
      parts[size > faint].push_back(image);
      if (size > faint) least = std::min(least, size);
    }
    Progress progress(images.rows.size());
    for (const bool bright : {false, true}) {
      const std::vector<std::uint32_t>& part = parts[bright];
      progress.next(part.size());
      Request request = state.density_request(Payload::values, Finish::logarithm);
      const double log_scale = request.log_scale;
      if (bright) {
        request.finish = Finish::scaled;
        request.log_scale = 0;
        request.log_floor = least - log_scale + quarter - std::log(images.most);
      }
      const Buffer<double> sums(part.size());
      const Cloud chosen(images.positions, part);
      sum_votes(state.voters, request, state.frame.adopt(chosen.rows, "queries"),
                state.reuse ? &kNoPatches : nullptr, sums.data());
      for (size_t i = 0; i < part.size(); ++i) {
        add(images.rows[part[i]], bright ? std::log(std::max(sums[i], 0.0)) + log_scale : sums[i]);
      }
    }
  };
  Mirrors(field).visit(queries, [&](size_t row) { return log_size(row) - peak + quarter; }, sum);
}

// Adds `sum_at` each image to `sums`, turning the columns with the image if they are a `vector`.
// exp(log_size(row)) is at most the sum of the terms' sizes, over the largest that a term can be.
template <class Size, class Sum>
void add_image_sums(const ReflectedField& field, PointsView queries, const Size& log_size,
                    const Sum& sum_at, bool vector, Points& sums) {
  const Mirrors mirrors(field);
  const double offset = log_quarter_rtol(field.open().state()) - log_peak(field.open().state());
  mirrors.visit(
      queries, [&](size_t row) { return log_size(row) + offset; },
      [&](const MirrorImages& images) {
        const Points more = sum_at(images.positions);
        for (size_t image = 0; image < images.rows.size(); ++image) {
          for (size_t k = 0; k < sums.dim; ++k) {
            const bool turned = vector && images.flipped[image * sums.dim + k];
            sums[images.rows[image]][k] += turned ? -more[image][k] : more[image][k];
          }
        }
      });
  clear_outside(mirrors, queries, sums, 0);
}

double log_size_of(double value) { return std::max(std::log(std::abs(value)), kLogOfLeast); }

void add_images_of_nodes(const ReflectedField& field, Grid& grid) {
  const double log_largest = log_size_of(std::ranges::max(grid.values));
  visit_nodes(grid.axes, [&](size_t first, PointsView nodes) {
    add_image_densities(
        field, nodes, [&](size_t) { return log_largest; },
        [&](size_t row, double log) { grid.values[first + row] += std::exp(log); });
  });
}

}  // namespace

ReflectedField::ReflectedField(PointsView points, Bounds walls, const FieldOptions& options)
    : open_(points, open_options(points, walls, options)), walls_(std::move(walls)) {
  const Box box = Cloud(open_.state().points.rows()).box;
  for (size_t k = 0; k < points.dim; ++k) extent_.emplace_back(box.low[k], box.high[k]);
}

std::vector<double> density(const ReflectedField& field, PointsView queries) {
  Progress progress(2);
  progress.next(1);
  Points sums{density(field.open(), queries), 1};
  progress.rest();
  std::vector<double> logs(queries.count);
  std::ranges::transform(sums.values, logs.begin(), log_size_of);
  add_image_densities(
      field, queries, [&](size_t row) { return logs[row]; },
      [&](size_t row, double log) { sums.values[row] += std::exp(log); });
  clear_outside(Mirrors(field), queries, sums, 0);
  require_no_overflow(sums, log_peak(field.open().state()));
  return std::move(sums.values);
}

std::vector<double> log_density(const ReflectedField& field, PointsView queries) {
  Progress progress(2);
  progress.next(1);
  const std::vector<double> open = log_density(field.open(), queries);
  progress.rest();
  Points logs{open, 1};
  add_image_densities(
      field, queries, [&](size_t row) { return open[row]; },
      [&](size_t row, double log) { logs.values[row] = log_add(logs.values[row], log); });
  clear_outside(Mirrors(field), queries, logs, -HUGE_VAL);
  return std::move(logs.values);
}

Points density_gradient(const ReflectedField& field, PointsView queries) {
  // A term is up to 40 times its vote before it underflows, and a shear mixes the axes.
  const Frame& frame = field.open().state().frame;
  const double margin = std::log(frame.sheared() ? 4e4 : 40);
  Progress progress(2);
  progress.next(1);
  Points sums = density_gradient(field.open(), queries);
  progress.rest();
  const auto log_size = [&](size_t row) {
    double largest = kLogOfLeast + std::log(frame.width(0));
    for (size_t k = 0; k < sums.dim; ++k) {
      largest = std::max(largest, log_size_of(sums[row][k]) + std::log(frame.width(k)));
    }
    return largest - margin;
  };
  const auto sum_at = [&](PointsView images) { return density_gradient(field.open(), images); };
  add_image_sums(field, queries, log_size, sum_at, true, sums);
  return sums;
}

Points vote(const ReflectedField& field, PointsView values, PointsView queries) {
  Progress progress(2);
  progress.next(1);
  Points sums = vote(field.open(), values, queries);
  progress.rest();
  const Box range = Cloud(values).box;
  const auto log_size = [&](size_t row) {
    double least = HUGE_VAL;
    for (size_t c = 0; c < sums.dim; ++c) {
      const double largest = std::max(-range.low[c], range.high[c]);
      least = std::min(least, log_size_of(sums[row][c]) - std::log(largest));
    }
    return least;
  };
  const auto sum_at = [&](PointsView images) { return vote(field.open(), values, images); };
  add_image_sums(field, queries, log_size, sum_at, false, sums);
  return sums;
}

Points sample(const ReflectedField& field, size_t count, std::uint64_t seed) {
  Points drawn = sample(field.open(), count, seed);
  const Mirrors mirrors(field);
  parallel_ranges(count, 1 << 14, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; ++row) mirrors.fold(drawn[row]);
  });
  return drawn;
}

Grid density_grid(const ReflectedField& field, const std::vector<std::int64_t>& shape,
                  const std::optional<Bounds>& bounds) {
  const Field::State& state = field.open().state();
  const size_t dim = field.walls().size();
  Bounds usual = default_bounds(state);
  for (size_t k = 0; k < dim; ++k) {
    const auto [low, high] = field.walls()[k];
    usual[k] = {std::max(usual[k].first, low), std::min(usual[k].second, high)};
  }
  Grid whole{{}, make_axes(state, shape, bounds.value_or(usual))};

  Axes between(dim);
  std::vector<size_t> skipped(dim);
  size_t total = 1, inside = 1;
  for (size_t k = 0; k < dim; ++k) {
    const auto first = std::ranges::lower_bound(whole.axes[k], field.walls()[k].first);
    between[k] = {first, std::ranges::upper_bound(whole.axes[k], field.walls()[k].second)};
    skipped[k] = first - whole.axes[k].begin();
    total *= whole.axes[k].size();
    inside *= between[k].size();
  }
  Grid part;
  if (inside > 0) {
    Progress progress(2);
    progress.next(1);
    part = density_on(field.open(), between);
    progress.rest();
    add_images_of_nodes(field, part);
  }
  if (inside == total) return part;

  whole.values = result_vector<double>(total);
  for (size_t node = 0; node < inside; node += between.back().size()) {
    size_t place = 0;
    for (size_t k = dim, rest = node, stride = 1; k-- > 0; rest /= between[k].size()) {
      place += (skipped[k] + rest % between[k].size()) * stride;
      stride *= whole.axes[k].size();
    }
    std::copy_n(&part.values[node], between.back().size(), &whole.values[place]);
  }
  return whole;
}

}  // namespace votefield
