#include "voting/density_grid.hpp"

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "base/require.hpp"
#include "voting/engine_choice.hpp"
#include "voting/field_state.hpp"
#include "voting/kernel.hpp"
#include "voting/planner.hpp"
#include "voting/row_kernels.hpp"

namespace votefield {

using std::size_t;

Bounds default_bounds(const Field::State& state) {
  const Kernel kernel = state.voters.kernel;
  const size_t dim = state.voters.dim();
  // Infinite kernels get room until less than about 1e-4 of an edge point's mass is outside.
  const double room = has_finite_support(kernel) ? 1 : kernel == Kernel::gaussian ? 4 : 8.0 + dim;
  const Box box = state.frame.moved() ? Cloud(state.points.rows()).box : state.voters.cloud.box;
  Bounds bounds;
  for (size_t k = 0; k < dim; ++k) {
    const double margin = room * state.frame.width(k);
    bounds.emplace_back(box.low[k] - margin, box.high[k] + margin);
  }
  return bounds;
}

Axes make_axes(const Field::State& state, const std::vector<std::int64_t>& shape,
               const std::optional<Bounds>& given) {
  const size_t dim = state.voters.dim();
  require(shape.size() == 1 || shape.size() == dim, "shape has ", shape.size(),
          " entries, but the points have dimension ", dim, ".");
  double nodes = 1, axis_nodes = 0;
  for (size_t k = 0; k < dim; ++k) {
    const std::int64_t count = shape[k % shape.size()];
    require(count > 0, "shape must be positive, got ", count, ".");
    nodes *= count;
    axis_nodes += count;
  }
  const double bytes = (nodes + axis_nodes) * sizeof(double);
  require(bytes <= physical_memory() / 2, "shape asks for a grid of ", nodes, " nodes (",
          bytes / 1e9, " GB), too large for this machine's ", std::round(physical_memory() / 1e9),
          " GB of memory. Use a smaller shape, or density at chosen queries.");
  require(!given || given->size() == dim, "bounds needs one (low, high) for each of the ", dim,
          " axes, got ", given ? given->size() : 0, ".");

  const Bounds bounds = given ? *given : default_bounds(state);
  Axes axes(dim);
  for (size_t k = 0; k < dim; ++k) {
    const auto [low, high] = bounds[k];
    const size_t count = shape[k % shape.size()];
    require(std::isfinite(high - low) && (low < high || (low == high && (count == 1 || !given))),
            "bounds must be finite with low below high, but axis ", k, " has (", low, ", ", high,
            ").");
    const double step = count > 1 ? (high - low) / (count - 1) : 0;
    axes[k].resize(count);
    for (size_t i = 0; i < count; ++i) axes[k][i] = i * step + low;
    if (count > 1) axes[k].back() = high;
  }
  return axes;
}

namespace {

// Writes the coordinates of the nodes [begin, end), in row-major order.
void write_nodes(const Axes& axes, size_t begin, size_t end, double* out) {
  const size_t dim = axes.size();
  std::vector<size_t> index(dim);
  for (size_t k = dim, rest = begin; k-- > 0; rest /= axes[k].size())
    index[k] = rest % axes[k].size();
  for (size_t node = begin; node < end; ++node) {
    for (size_t k = 0; k < dim; ++k) *out++ = axes[k][index[k]];
    for (size_t k = dim; k-- > 0 && ++index[k] == axes[k].size();) index[k] = 0;
  }
}

// A box in the frame's coordinates that holds every node.
Box box_of_nodes(const Frame& frame, const Axes& axes) {
  Axes ends;
  for (const auto& axis : axes) ends.push_back({axis.front(), axis.back()});
  Points corners{std::vector<double>(axes.size() << axes.size()), axes.size()};
  write_nodes(ends, 0, corners.count(), corners[0]);
  Box box = frame.adopt(corners, "bounds").box;
  for (size_t k = 0; frame.moved() && k < axes.size(); ++k) {
    const double rounding = 1e-12 * (1 + box.high[k] - box.low[k]);
    box.low[k] -= rounding;
    box.high[k] += rounding;
  }
  return box;
}

std::optional<Patch> patch_for_nodes(const Field::State& state, const Request& request,
                                     const Grid& grid) {
  const Voters& voters = state.voters;
  const double nodes = grid.values.size(), count = voters.count();
  if (!Planner::worth_planning(voters, request, nodes)) return {};
  // The largest value is hardly less than that of voters spread evenly over their box.
  double kernels_in_box = 1;
  for (size_t k = 0; k < voters.dim(); ++k) {
    kernels_in_box *=
        1 + (voters.cloud.box.high[k] - voters.cloud.box.low[k]) * voters.scale[k] / 2.5;
  }
  const Planner planner(voters, request, {std::max(0.01, count / kernels_in_box / 4)});
  const Region region = region_of(box_of_nodes(state.frame, grid.axes));
  const Region voter_box = region_of(voters.cloud.box);
  // Nodes on a line share most of their work, so they count for little here.
  const auto as_given = planner.price(region, nodes / 16, voter_box, count, false);
  const auto in_order = planner.price(region, nodes / 16, voter_box, count, true);
  if (!as_given) return {};
  const double sorting = Planner::sort_cost(count);
  const double rival =
      sorting + Planner::sort_cost(nodes) + planner.tile_cost(region, nodes, count);
  if (std::min(as_given->cost, in_order->cost + sorting) > rival) return {};
  if (as_given->cost <= in_order->cost + sorting) {
    return Patch(*as_given, voters, request, all_rows(voters, request));
  }
  const SortedVotes votes(voters, voters.sorted(), request);
  return Patch(*in_order, voters, request, rows_in(votes, in_order->voters));
}

// The frame's matrix is triangular, so a line of nodes along the last axis stays along that axis.
// Returns false if the largest value turns out too small for the patch's error.
bool fill_from_patch(const Field::State& state, const Request& request, const Patch& patch,
                     Grid& grid) {
  constexpr size_t kPiece = 4096;
  const size_t dim = grid.axes.size(), length = grid.axes.back().size();
  const size_t pieces = ceil_div(length, kPiece), total = grid.values.size() / length * pieces;
  const size_t grain = ceil_div(2 * kPiece, length);
  const double factor = std::exp(request.log_scale);
  std::vector<double> largest(ceil_div(total, grain));
  parallel_ranges(total, grain, [&](size_t begin, size_t end) {
    std::vector<double> last(std::min(length, kPiece)), scratch;
    double most = 0;
    for (size_t piece = begin; piece < end; ++piece) {
      const size_t offset = piece % pieces * kPiece, first = piece / pieces * length + offset;
      const size_t count = std::min(kPiece, length - offset);
      const double* along = &grid.axes.back()[offset];
      double node[kMaxGridDim], point[kMaxGridDim];
      write_nodes(grid.axes, first, first + 1, node);
      state.frame.enter({node, 1, dim}, point);
      const double slope = state.frame.last_axis_slope(), start = point[dim - 1];
      for (size_t i = 0; state.frame.moved() && i < count; ++i) {
        last[i] = start + (along[i] - along[0]) * slope;
      }
      double* out = &grid.values[first];
      patch.along_line(point, {state.frame.moved() ? last.data() : along, count}, out, scratch);
      for (size_t i = 0; i < count; ++i) out[i] = std::max(out[i], 0.0) * factor;
      double low, high;
      row_kernels().bounds({out, count, 1}, &low, &high);
      most = std::max(most, high);
    }
    largest[begin / grain] = most;
  });
  const bool accurate =
      std::ranges::max(largest) / factor >= patch.least_sum(request, state.voters.total_weight);
  if (accurate) count_grid_answers(grid.values.size());
  return accurate;
}

// A lower bound on the largest value, as a logarithm: the best of the nodes nearest to some points.
double probe_log_largest(const Field& field, const Axes& axes) {
  const PointsView rows = field.state().points.rows();
  const size_t count = std::min<size_t>(rows.count, 32);
  Points probes{{}, rows.dim};
  for (size_t i = 0; i < count; ++i) {
    for (size_t k = 0; k < rows.dim; ++k) {
      const double x = rows[i * rows.count / count][k];
      auto nearest = std::lower_bound(axes[k].begin(), axes[k].end() - 1, x);
      if (nearest != axes[k].begin() && x - nearest[-1] < *nearest - x) --nearest;
      probes.values.push_back(*nearest);
    }
  }
  const Field::State& state = field.state();
  std::vector<double> logs(count);
  sum_votes(state.voters, state.density_request(Payload::values, Finish::logarithm),
            state.frame.adopt(probes, "bounds"), &kNoPatches, logs.data());
  return std::ranges::max(logs);
}

void fill_as_queries(const Field& field, Request request, Grid& grid) {
  const Field::State& state = field.state();
  if (!has_finite_support(state.voters.kernel)) {
    // Half of the error is relative to each value, and half to the largest.
    request.rtol /= 2;
    const double log_largest = probe_log_largest(field, grid.axes) - request.log_scale;
    request.log_floor = std::max(request.log_floor, log_largest + std::log(request.rtol / 2));
  }
  visit_nodes(grid.axes, [&](size_t first, PointsView nodes) {
    double* out = &grid.values[first];
    sum_votes(state.voters, request, state.frame.adopt(nodes, "bounds"), nullptr, out);
    for (size_t i = 0; i < nodes.count; ++i) out[i] = std::max(out[i], 0.0);
  });
}

}  // namespace

void visit_nodes(const Axes& axes, const std::function<void(size_t, PointsView)>& use) {
  constexpr size_t kValuesAtOnce = 1 << 23;
  const size_t batch = ceil_div(kValuesAtOnce, axes.size());
  size_t total = 1;
  for (const auto& axis : axes) total *= axis.size();
  Progress progress(total);
  for (size_t first = 0; first < total; first += batch) {
    const size_t count = std::min(batch, total - first);
    progress.next(count);
    const Cloud nodes(count, axes.size(), [&](size_t begin, size_t end, double* out) {
      write_nodes(axes, first + begin, first + end, out);
    });
    use(first, nodes.rows);
  }
}

Grid density_on(const Field& field, Axes axes) {
  const Field::State& state = field.state();
  Grid grid{{}, std::move(axes)};
  const Request request = state.density_request(Payload::values, Finish::scaled);
  require(
      request.log_scale + std::log(state.voters.total_weight) < 700,
      "the density overflows, as the bandwidth is tiny for this dimension. Rescale the points.");
  size_t nodes = 1;
  for (const auto& axis : grid.axes) nodes *= axis.size();
  grid.values = result_vector<double>(nodes);
  {
    const auto patch = patch_for_nodes(state, request, grid);
    if (patch && fill_from_patch(state, request, *patch, grid)) return grid;
  }
  fill_as_queries(field, request, grid);
  return grid;
}

Grid density_grid(const Field& field, const std::vector<std::int64_t>& shape,
                  const std::optional<Bounds>& bounds) {
  return density_on(field, make_axes(field.state(), shape, bounds));
}

}  // namespace votefield
