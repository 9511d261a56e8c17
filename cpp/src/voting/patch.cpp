#include "voting/patch.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/filter.hpp"
#include "base/parallel.hpp"
#include "base/require.hpp"
#include "voting/engine_choice.hpp"
#include "voting/row_kernels.hpp"

// A sum over voters of total weight W errs by at most dim (relative * sum + absolute * W), in the
// stencil's terms. The first part gets 70% of rtol, the second 25%, and rounding the rest.

namespace votefield {
namespace {

using std::size_t;
constexpr size_t kChunk = SplineKernels::kChunk;
constexpr double kRelativeShare = 0.7, kAbsoluteShare = 0.25;

// A gradient's terms are known to add up to only about a tenth of the density (see
// gradient_passes), and its absolute error grows with the distance; this leaves room for both.
constexpr double kGradientMargin = 16;

// Splits the first axis into slabs that hold similar numbers of voters.
std::vector<size_t> slab_edges(const SplineLayout& layout, const VoterRows& rows, size_t total,
                               size_t slabs) {
  std::vector<double> sample;
  const size_t step = total / (64 * slabs) + 1;
  size_t skip = 0;
  for (const Range& range : rows.ranges) {
    for (; slabs > 1 && skip < range.size(); skip += step) {
      sample.push_back((rows.points(range.begin + skip, 0) - layout.origin[0]) *
                       layout.cells_per_unit[0]);
    }
    skip -= std::min(skip, range.size());
  }
  std::ranges::sort(sample);
  std::vector<size_t> edges(slabs + 1, layout.shape[0]);
  edges[0] = 0;
  for (size_t slab = 1; slab < slabs; ++slab) {
    const double edge = sample[slab * sample.size() / slabs] + layout.order / 2;
    edges[slab] = std::clamp<double>(edge, 0, layout.shape[0]);
  }
  return edges;
}

}  // namespace

double PatchPlan::cells(std::span<const double> scale, size_t axis) const {
  const double extent = std::max(queries.high[axis], voters.high[axis]) -
                        std::min(queries.low[axis], voters.low[axis]);
  const double first_cells = std::floor(extent * (scale[axis] * stencil.cells_per_bandwidth)) + 1;
  if (axis + 1 < scale.size()) return first_cells + stencil.order - 1;
  // An odd number of cache lines a row keeps successive rows in different cache sets.
  const double lines = std::ceil((first_cells - 1) / 8) + (stencil.order + 7) / 8;
  return 8 * (lines + 1 - std::fmod(lines, 2));
}

double PatchPlan::cells(std::span<const double> scale) const {
  double product = 1;
  for (size_t axis = 0; axis < scale.size(); ++axis) product *= cells(scale, axis);
  return product;
}

Patch::Tolerance Patch::tolerance_for(const Request& request, size_t dim, double least_share) {
  const bool gradient = request.payload == Payload::gradient;
  const double budget = request.rtol / dim / (gradient ? kGradientMargin : 1);
  return {kRelativeShare * budget, kAbsoluteShare * budget * least_share};
}

Patch::Patch(const PatchPlan& plan, const Voters& voters)
    : region_(plan.queries), stencil_(plan.stencil), layout_() {
  const size_t dim = layout_.dim = voters.dim();
  layout_.order = stencil_.order;
  layout_.pieces = &spline_pieces(stencil_.order).coefficients[0][0][0];
  double diagonal = 0;
  for (size_t k = 0; k < dim; ++k) {
    layout_.origin[k] = std::min(plan.queries.low[k], plan.voters.low[k]);
    layout_.cells_per_unit[k] = voters.scale[k] * stencil_.cells_per_bandwidth;
    layout_.shape[k] = plan.cells(voters.scale, k);
    cells_ *= layout_.shape[k];
    const double span = std::max(plan.queries.high[k] - voters.cloud.box.low[k],
                                 voters.cloud.box.high[k] - plan.queries.low[k]);
    diagonal += std::pow(span * voters.scale[k], 2);
    slope_factors_[k] = span > 0 ? stencil_.cells_per_bandwidth : 0;
  }
  farthest_voter_ = std::min(std::sqrt(diagonal), stencil_.radius);
}

Patch::Patch(const PatchPlan& plan, const Voters& voters, std::span<const double> grid)
    : Patch(plan, voters) {
  require(grid.size() == cells_, "grid was made for another plan.");
  std::ranges::copy(grid, grids_.emplace_back(cells_).begin());
}

Patch::Patch(const PatchPlan& plan, const Voters& voters, const Request& request,
             const VoterRows& rows)
    : Patch(plan, voters) {
  const size_t dim = layout_.dim;
  Range input[kMaxGridDim], output[kMaxGridDim];
  for (size_t k = 0; k < dim; ++k) {
    const auto cell = [&](double x) -> size_t {
      return (x - layout_.origin[k]) * layout_.cells_per_unit[k];
    };
    input[k] = {cell(plan.voters.low[k]), cell(plan.voters.high[k]) + stencil_.order};
    output[k] = {cell(plan.queries.low[k]), cell(plan.queries.high[k]) + stencil_.order};
  }
  const std::vector<double> taps = stencil_.taps();
  for (size_t channel = 0; channel < request.value_columns; ++channel) {
    grids_.emplace_back(cells_);
    spread_in_rounds(plan.voters, rows, channel, request.rtol);
    convolve_separable(grids_.back().data(), {layout_.shape, dim}, {input, dim}, {output, dim},
                       taps);
  }
}

// A long sum of like terms drifts, so at a fine rtol each round of voters gets a fresh grid.
void Patch::spread_in_rounds(const Region& voters, const VoterRows& rows, size_t channel,
                             double rtol) {
  const size_t most = rtol / kRoundingPerVote;
  std::vector<VoterRows> rounds(1, {rows.points, rows.values, {}});
  size_t room = most;
  for (Range range : rows.ranges) {
    for (; range.size() > room; range.begin += std::exchange(room, most)) {
      rounds.back().ranges.push_back({range.begin, range.begin + room});
      rounds.push_back({rows.points, rows.values, {}});
    }
    rounds.back().ranges.push_back(range);
    room -= range.size();
  }
  double* grid = grids_.back().data();
  spread(voters, rounds[0], channel, grid);
  if (rounds.size() == 1) return;
  const Buffer<double> more(cells_);
  for (const VoterRows& round : std::span(rounds).subspan(1)) {
    spread(voters, round, channel, more.data());
    parallel_ranges(cells_, 1 << 16, [&](size_t begin, size_t end) {
      for (size_t cell = begin; cell < end; ++cell) grid[cell] += more[cell];
    });
  }
}

// Voters are dealt to a number of grids that depends on the sizes alone, and threads share a grid
// by slabs. Each cell thus adds its votes in the same order on any number of threads.
void Patch::spread(const Region& voters, const VoterRows& rows, size_t channel, double* grid) {
  constexpr size_t kVotersPerTask = 1 << 13, kMostParts = 8;
  size_t total = 0;
  for (const Range& range : rows.ranges) total += range.size();
  const size_t tasks = std::max<size_t>(1, total / kVotersPerTask);
  // On a crowded line, overlapping stores would stall. Each cell then gets room of its own for the
  // weights of its voters, and those are folded together afterwards.
  SplineLayout layout = layout_;
  if (layout.dim == 1 && total > 64 * cells_) layout.spacing = ceil_div(layout.order, 8) * 8;
  const size_t size = cells_ * layout.spacing;
  const size_t parts = std::bit_floor(std::min({1 + total / size, tasks, kMostParts}));
  const size_t slabs =
      layout_.dim == 1 ? 1 : std::min(ceil_div(worker_count(), parts), tasks * (layout_.dim - 1));
  const std::vector<size_t> edges = slab_edges(layout_, rows, total, slabs);
  const size_t layer = size / layout_.shape[0];
  Strided values = rows.values;
  if (values.data) values.data += channel * values.column_step;

  const size_t in_place = layout.spacing == 1;
  const Buffer<double> others((parts - in_place) * size);
  parallel_for(parts * slabs, [&](size_t task, size_t) {
    const size_t part = task / slabs;
    const Range slab = {edges[task % slabs], edges[task % slabs + 1]};
    double* target = part < in_place ? grid : &others[(part - in_place) * size];
    std::fill(target + slab.begin * layer, target + slab.end * layer, 0.0);
    size_t seen = 0, chunks = 0;
    for (const Range& range : rows.ranges) {
      const auto row_at = [&](size_t rank) {
        return range.begin + std::clamp(rank, seen, seen + range.size()) - seen;
      };
      const size_t end = row_at((part + 1) * total / parts);
      for (size_t begin = row_at(part * total / parts); begin < end; begin += kChunk) {
        spline_kernels().spread(layout, target, slab, voters, rows.points, values,
                                {begin, std::min(end, begin + kChunk)});
        if (++chunks % 256 == 0) checkpoint();
      }
      seen += range.size();
    }
  });
  parallel_ranges(parts > in_place ? cells_ : 0, 1 << 14, [&](size_t begin, size_t end) {
    if (!in_place) std::fill(grid + begin, grid + end, 0.0);
    for (const double* other = others.begin(); other != others.end(); other += size) {
      for (size_t j = 0; j < layout.spacing; ++j) {
        for (size_t cell = std::max(begin, j); cell < end; ++cell) {
          grid[cell] += other[(cell - j) * layout.spacing + j];
        }
      }
    }
  });
}

double Patch::least_sum(const Request& request, double total) const {
  const double error = layout_.dim * stencil_.absolute * total;
  if (std::log(error / kAbsoluteShare) <= request.log_floor) return -HUGE_VAL;
  return error / (kAbsoluteShare * request.rtol);
}

// The lengths of a gradient's terms cannot be had from the grid, but their squares can: along an
// axis, the sum of w k (x - q)^2 is the density plus its second derivative. Divided by the farthest
// that a voter can be, they bound the lengths from below.
bool Patch::gradient_passes(const Request& request, const double* channels) const {
  const size_t dim = layout_.dim;
  const double density = channels[0], resolution = stencil_.cells_per_bandwidth;
  const double error =
      dim * (stencil_.relative * density + stencil_.absolute * request.gauges[0].total);
  // The second derivative is less accurate than the first by about the highest alias frequency.
  double squares = dim * (density - 16 * resolution * error);
  for (size_t k = 0; k < dim; ++k)
    squares += channels[(1 + dim + k) * kChunk] * resolution * resolution;
  return std::sqrt(dim) * error * farthest_voter_ <= 0.9 * request.rtol * squares && squares > 0;
}

void Patch::answer(const Request& request, Strided queries, Range rows, char* done,
                   double* out) const {
  const size_t dim = layout_.dim;
  const int derivatives = request.payload == Payload::gradient ? 2 : request.has_slopes();
  const Buffer<double> channels(kChunk * (grids_.size() + derivatives * dim));
  const Finisher finish(request);
  std::vector<double> least;
  for (const Request::Gauge& gauge : request.gauges)
    least.push_back(least_sum(request, gauge.total));

  size_t answered = 0;
  for (size_t begin = rows.begin; begin < rows.end; begin += kChunk) {
    const Range chunk = {begin, std::min(rows.end, begin + kChunk)};
    if (!std::memchr(done + begin, 0, chunk.size())) continue;
    std::uint32_t picked[kChunk];
    size_t count = 0;
    for (size_t c = 0; c < grids_.size(); ++c) {
      count = spline_kernels().gather(layout_, grids_[c].data(), derivatives, region_, queries,
                                      chunk, picked, &channels[c * kChunk]);
    }
    for (size_t k = 1; derivatives > 0 && k <= dim; ++k) {
      for (size_t i = 0; i < count; ++i) channels[k * kChunk + i] *= slope_factors_[k - 1];
    }
    const auto passes = [&](size_t i) {
      bool good = !done[begin + picked[i]];
      for (size_t g = 0; g < least.size(); ++g) {
        good &= channels[request.gauges[g].channel * kChunk + i] >= least[g];
      }
      return good && (derivatives < 2 || gradient_passes(request, &channels[i]));
    };
    // Nearly always the whole chunk passes, and is finished in one sweep.
    bool all_pass =
        count == chunk.size() && derivatives < 2 && !std::memchr(done + begin, 1, count);
    for (size_t g = 0; all_pass && g < least.size(); ++g) {
      double low, high;
      row_kernels().bounds({&channels[request.gauges[g].channel * kChunk], count, 1}, &low, &high);
      all_pass = low >= least[g];
    }
    for (size_t i = 0, run = all_pass ? count : 1; i < count; i += run) {
      if (!all_pass && !passes(i)) continue;
      finish(&channels[i], kChunk, run, out + (begin + picked[i]) * request.outputs);
      std::fill_n(done + begin + picked[i], run, 1);
      answered += run;
    }
  }
  count_grid_answers(answered);
}

void Patch::along_line(const double* point, std::span<const double> last, double* out,
                       std::vector<double>& scratch) const {
  const size_t axis = layout_.dim - 1;
  for (size_t k = 0; k < axis; ++k) {
    if (point[k] < region_.low[k] || point[k] > region_.high[k]) return;
  }
  const double* line = grids_[0].data();
  if (axis > 0) {
    scratch.resize(layout_.shape[axis]);
    spline_kernels().contract(layout_, line, point, scratch.data());
    line = scratch.data();
  }
  const SplineLayout layout = {1,
                               layout_.order,
                               layout_.pieces,
                               {layout_.origin[axis]},
                               {layout_.cells_per_unit[axis]},
                               {layout_.shape[axis]}};
  const Region region = {{region_.low[axis]}, {region_.high[axis]}};
  for (size_t begin = 0; begin < last.size(); begin += kChunk) {
    std::uint32_t picked[kChunk];
    double sums[kChunk];
    const size_t count =
        spline_kernels().gather(layout, line, 0, region, {last.data(), 1, 0},
                                {begin, std::min(last.size(), begin + kChunk)}, picked, sums);
    for (size_t i = 0; i < count; ++i) out[begin + picked[i]] = sums[i];
  }
}

}  // namespace votefield
