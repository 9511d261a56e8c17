#include "voting/tile_summer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "base/parallel.hpp"
#include "voting/kernel.hpp"

// The error budget: half of rtol for voters left out, a quarter for exp, a quarter for rounding.

namespace votefield {
namespace {

using std::size_t;
using Arithmetic = Tile::Arithmetic;

constexpr size_t kVectorOfFloats = 16;
constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Beyond this decay every vote underflows.
constexpr double kLastDecay = 750;
// Distances found along different routes may differ by this factor through rounding.
constexpr double kSlack = 1 + 1e-11;

Tile::Sums sums_for(const Request& request, Kernel kernel) {
  if (!request.has_slopes()) return Tile::Sums::values;
  const bool sized = request.payload == Payload::gradient && !has_finite_support(kernel);
  return sized ? Tile::Sums::sized_slopes : Tile::Sums::slopes;
}

}  // namespace

SortedVotes::SortedVotes(const Voters& all, const VoterTree& in_order, const Request& wanted)
    : voters(all), sorted(in_order), request(wanted) {
  if (request.values.data) storage = sorted.tree.collect(request.values, request.value_columns);
  values = {storage.data() ? storage.data() : sorted.weights.data(), 1,
            sorted.tree.columns().column_step};
}

double TileSummer::skip_tolerance(const Request& request) {
  return std::max(request.rtol, kEpsilon / 4) / 2;
}

TileSummer::TileSummer(const SortedVotes& votes)
    : votes_(votes), request_(votes.request), tree_(votes.sorted.tree), finish_(request_), tile_() {
  const size_t dim = tile_.dim = tree_.dim();
  tile_.scale = votes.voters.scale.data();
  tile_.kernel = votes.voters.kernel;
  tile_.sums_wanted = sums_for(request_, tile_.kernel);
  size_t choice = 0;
  while (Tile::kDegreeErrors[choice] > request_.rtol / 4) ++choice;
  tile_.degree = Tile::kDegrees[choice];
  tile_.voter_columns = tree_.column(0);
  tile_.weights = votes.sorted.weights.data();
  tile_.value_columns = votes.values.data;
  tile_.column_stride = votes.values.column_step;
  tile_.values = request_.value_columns;

  const size_t slopes = tile_.sums_wanted == Tile::Sums::sized_slopes ? 2 * dim : dim;
  channels_ = request_.has_slopes() ? 1 + slopes : tile_.values;
  constexpr size_t kVector = 8;
  const size_t batch = (dim + tile_.values + 1) * Tile::kBatchStride;
  const std::pair<double**, size_t> parts[] = {
      {&tile_.scratch, (dim + 1 + channels_ + Tile::kBatchStride) * kVector + batch},
      {&tile_.batch, batch},
      {&tile_.queries, dim * Tile::kQueries},
      {&tile_.sums, channels_ * Tile::kQueries},
      {&tile_.query_weights, Tile::kQueries},
      {&tile_.low, dim},
      {&tile_.high, dim},
      {&tile_.direction, dim},
      {&mean_offset_, dim},
      {&tile_.centre, dim}};
  size_t total = 0;
  for (const auto& part : parts) total += part.second;
  memory_ = Buffer<double>(total);
  double* next = memory_.data();
  for (const auto& [pointer, size] : parts) *pointer = std::exchange(next, next + size);
}

void TileSummer::load(const Tree& queries, std::span<const std::uint32_t> slots) {
  const size_t count = tile_.count = slots.size(),
               padded = ceil_div(count, Tile::kPadding) * Tile::kPadding;
  double magnitude = 1, diagonal = 0;
  for (size_t k = 0; k < tile_.dim; ++k) {
    const double* from = queries.column(k);
    double* to = tile_.queries + k * Tile::kQueries;
    double low = kInfinity, high = -kInfinity;
    for (size_t i = 0; i < count; ++i) {
      to[i] = from[slots[i]];
      low = std::min(low, to[i]);
      high = std::max(high, to[i]);
    }
    std::fill(to + count, to + padded, to[0]);
    if (tile_.dim > Tree::kFewDimensions)
      mean_offset_[k] = std::reduce(to, to + count) / count - low;
    tile_.low[k] = low;
    tile_.high[k] = high;
    diagonal += std::pow((high - low) * tile_.scale[k], 2);
    if (votes_.voters.sheared) magnitude += 4 * std::max(-low, high);
  }
  for (size_t c = 0; c < channels_; ++c) std::fill_n(tile_.sums + c * Tile::kQueries, padded, 0.0);
  // A point exactly one bandwidth away must be outside, however u was rounded.
  tile_.edge = 1 - std::min((tile_.dim + 4) * magnitude * kEpsilon, 1e-11);
  tile_.diameter = std::sqrt(diagonal);
  tile_.boost = 0;
  used_floats_ = false;
}

void TileSummer::choose_arithmetic(double far) {
  const size_t dim = tile_.dim;
  tile_.arithmetic = Arithmetic::differences;
  if (tile_.kernel == Kernel::gaussian && request_.payload != Payload::gradient &&
      tile_.boost == 0) {
    // Queries lie within half the diameter of the centre and voters within that and `far`; each
    // product and square is rounded, and each batch is added up at the same precision.
    const double span = tile_.diameter + std::sqrt(far);
    const double roundings = (dim / 4.0 + 1.5) * span * span + 48;
    const double allowed = request_.rtol / 4;
    if (roundings * kEpsilon / 2 <= allowed) tile_.arithmetic = Arithmetic::double_products;
    // Floats cannot hold the range of several columns, nor of far shells.
    if (roundings * std::numeric_limits<float>::epsilon() / 2 <= allowed && !request_.values.data &&
        far < 100) {
      tile_.arithmetic = Arithmetic::float_products;
      used_floats_ = true;
    }
  }
  for (size_t k = 0; k < dim; ++k) {
    const double low = tile_.low[k], high = tile_.high[k];
    if (tile_.arithmetic != Arithmetic::differences) {
      tile_.centre[k] = low + (high - low) / 2;
      continue;
    }
    // Numbers within a factor of two of each other subtract exactly.
    const bool exact = 4 * (high - low + std::sqrt(far) / tile_.scale[k]) < std::abs(low);
    tile_.centre[k] = exact ? low : 0;
  }
}

double TileSummer::squared_gap(size_t node) const {
  const double *low = tree_.low(node), *high = tree_.high(node);
  double u = 0;
  for (size_t k = 0; k < tile_.dim; ++k) {
    const double gap = std::max(tile_.low[k] - high[k], low[k] - tile_.high[k]);
    const double apart = (gap + std::abs(gap)) / 2 * tile_.scale[k];
    u += apart * apart;
  }
  return u;
}

bool TileSummer::encloses(size_t node) const {
  const double *low = tree_.low(node), *high = tree_.high(node);
  double u = 0;
  for (size_t k = 0; k < tile_.dim; ++k) {
    const double span = std::max(tile_.high[k] - low[k], high[k] - tile_.low[k]) * tile_.scale[k];
    u += span * span;
  }
  return u * kSlack < tile_.edge;
}

void TileSummer::aim_at(size_t node) {
  double length = 0;
  for (size_t k = 0; k < tile_.dim; ++k) {
    tile_.direction[k] =
        (votes_.sorted.centroid(node)[k] + (tree_.low(node)[k] - tile_.low[k]) - mean_offset_[k]) *
        tile_.scale[k];
    length += tile_.direction[k] * tile_.direction[k];
  }
  tile_.aimed = length > 0.25 && length < kInfinity;
  tile_.leaf_gap = squared_gap(node);
  const double factor = tile_.aimed ? 1 / (std::sqrt(length) * kSlack) : 0;
  for (size_t k = 0; k < tile_.dim; ++k) tile_.direction[k] *= factor * tile_.scale[k];
}

double TileSummer::select(size_t leaf, double near, double far, bool bound_rest) {
  constexpr size_t kPiece = 1024, kWorkBetweenCheckpoints = 1 << 17;
  const Tree::Node& slots = tree_.nodes()[leaf];
  if (tile_.dim > Tree::kFewDimensions && leaf > 0) aim_at(leaf);
  double rest = 0;
  for (size_t begin = slots.begin; begin < slots.end; begin += kPiece) {
    const size_t end = std::min<size_t>(slots.end, begin + kPiece);
    rest += tile_kernels().select(tile_, begin, end, near, far, bound_rest);
    work_since_checkpoint_ += (end - begin) * (tile_.dim + channels_);
    if (work_since_checkpoint_ < kWorkBetweenCheckpoints) continue;
    work_since_checkpoint_ = 0;
    checkpoint();
  }
  return rest;
}

void TileSummer::sum_within_support() {
  const bool has_centroids = is_linear_in_u(tile_.kernel) &&
                             !votes_.sorted.node_centroids.empty() && !request_.values.data;
  choose_arithmetic(1);
  enclosed_.clear();
  tree_.walk([&](std::uint32_t index) {
    if (squared_gap(index) >= 1) return false;
    if (has_centroids && encloses(index)) {
      enclosed_.push_back(index);
      return false;
    }
    if (tree_.nodes()[index].is_leaf()) select(index, 0, 1, false);
    return true;
  });
  tile_kernels().flush(tile_);
  sum_centroids(enclosed_);
}

void TileSummer::sum_centroids(const std::vector<std::uint32_t>& nodes) {
  const size_t dim = tile_.dim;
  tile_.centroids = true;
  for (const std::uint32_t node : nodes) {
    const double* centroid = votes_.sorted.centroid(node);
    double* to = tile_.batch + tile_.waiting;
    for (size_t k = 0; k < dim; ++k) {
      to[k * Tile::kBatchStride] = tree_.low(node)[k] - tile_.centre[k] + centroid[k];
    }
    to[dim * Tile::kBatchStride] = votes_.sorted.node_weights[node];
    to[(dim + 1) * Tile::kBatchStride] = centroid[dim];
    if (++tile_.waiting == Tile::kBatch) tile_kernels().flush(tile_);
  }
  tile_kernels().flush(tile_);
  tile_.centroids = false;
}

// Sums the voters from u = `near` out to decay `reach`. Returns a bound on all beyond, in units of
// exp(-reach).
double TileSummer::sum_shell(double near, double reach) {
  const Kernel kernel = tile_.kernel;
  const double far = squared_distance_at(kernel, reach);
  const bool grows = kernel == Kernel::gaussian && request_.has_slopes();
  // A node's box gives a loose bound, so it stands for its voters only if that bound is small.
  const double small_weight = 2 * votes_.voters.total_weight / tree_.size();
  choose_arithmetic(far);
  double rest = 0;
  tree_.walk([&](std::uint32_t index) {
    const double u = squared_gap(index);
    if (u > far * kSlack) {
      const double decay = std::min(decay_at(kernel, u) - reach, 600.0);
      const double bound = votes_.sorted.node_weights[index] * std::exp(-decay);
      if (bound <= small_weight) {
        rest += grows ? bound * std::sqrt(std::min(u, far + 1200)) : bound;
        return false;
      }
    }
    if (tree_.nodes()[index].is_leaf()) rest += select(index, near, far, true);
    return true;
  });
  tile_kernels().flush(tile_);
  return rest;
}

// Sums the voters in `slots`, leaving out votes whose decay is beyond `reach`.
void TileSummer::sum_to_fixed_reach(double reach, Range slots) {
  const double far =
      has_finite_support(tile_.kernel) ? 1 : squared_distance_at(tile_.kernel, reach);
  choose_arithmetic(far);
  tree_.walk([&](std::uint32_t index) {
    const Tree::Node& node = tree_.nodes()[index];
    if (node.end <= slots.begin || node.begin >= slots.end || squared_gap(index) >= far)
      return false;
    if (node.is_leaf()) select(index, 0, far, false);
    return true;
  });
  tile_kernels().flush(tile_);
}

// In many dimensions the bounds on the voters left out are so loose that shells take in several
// times too many. A heading can do with an estimate: what lies beyond a plane at some decay adds no
// more than the peak density, decayed as much. That is set against a fair part of one vote, which a
// path that started at a voter nearly always collects. Returns the slots that did not.
std::span<std::uint32_t> TileSummer::answer_by_estimate(std::span<std::uint32_t> slots,
                                                        double* out) {
  const double least = votes_.voters.total_weight / votes_.voters.count() / 2;
  const double reach = std::log(votes_.sorted.peak_estimate / least / skip_tolerance(request_));
  sum_to_fixed_reach(reach, {0, tree_.size()});
  size_t lost = 0;
  for (size_t i = 0; i < slots.size(); ++i) {
    finish_(tile_.sums + i, Tile::kQueries, 1, out + slots[i] * request_.outputs);
    if (tile_.sums[i] < least) slots[lost++] = slots[i];
  }
  return slots.first(lost);
}

// The smallest sum of term sizes in the tile, as a multiple of the largest term per unit of weight.
double TileSummer::least_size() const {
  const auto least = [&](size_t channel) {
    const double* sums = tile_.sums + channel * Tile::kQueries;
    double result = kInfinity;
    for (size_t i = 0; i < tile_.count; ++i) result = std::min(result, sums[i]);
    return result;
  };
  double size = kInfinity;
  for (const Request::Gauge& gauge : request_.gauges) size = std::min(size, least(gauge.channel));
  for (size_t k = 0; tile_.sums_wanted == Tile::Sums::sized_slopes && k < tile_.dim; ++k) {
    // Along an axis on which all points agree, every term is zero.
    const double span =
        std::max(tile_.high[k] - tree_.low(0)[k], tree_.high(0)[k] - tile_.low[k]) * tile_.scale[k];
    if (span > 0) size = std::min(size, least(1 + tile_.dim + k) / std::min(span, 1.0));
  }
  return size;
}

// Returns false if the tile is so far out that the request's floor settled it without any votes.
bool TileSummer::sum_shells() {
  const double log_tolerance = std::log(skip_tolerance(request_));
  const double first_step = 1.5 - log_tolerance + (request_.has_slopes() ? 1.5 : 0);
  double near = 0, reach = tile_.boost * kSlack + first_step;
  for (;;) {
    const double rest = sum_shell(near, reach);
    const double log_rest = std::log(rest) - reach;
    const double log_allowed =
        std::max(log_tolerance + std::log(least_size()) - tile_.boost, request_.log_floor);
    if (log_rest <= log_allowed || reach - tile_.boost > kLastDecay) {
      return log_rest > request_.log_floor ||
             squared_gap(0) < squared_distance_at(tile_.kernel, reach);
    }
    near = squared_distance_at(tile_.kernel, reach);
    const double stride = std::max(first_step, (reach - tile_.boost) / 4);
    reach = std::max(reach * kSlack, -log_rest) + std::min(log_rest - log_allowed + 1, stride);
    reach = std::min(reach, tile_.boost * kSlack + kLastDecay + 1);
  }
}

// The decay from the tile's one query to its nearest voter, or `limit` if that is less.
double TileSummer::nearest_decay(double limit) const {
  double best = squared_distance_at(tile_.kernel, limit);
  const auto scan = [&](const Tree::Node& leaf) {
    for (size_t slot = leaf.begin; slot < leaf.end; ++slot) {
      double u = 0;
      for (size_t k = 0; k < tile_.dim; ++k) {
        u += std::pow((tree_.column(k)[slot] - tile_.low[k]) * tile_.scale[k], 2);
      }
      best = std::min(best, u);
    }
  };
  std::pair<double, std::uint32_t> waiting[Tree::kMaxDepth];
  waiting[0] = {squared_gap(0), 0};
  for (size_t count = 1; count > 0;) {
    const auto [gap, index] = waiting[--count];
    const Tree::Node& node = tree_.nodes()[index];
    if (gap >= best) continue;
    if (node.is_leaf()) {
      scan(node);
      continue;
    }
    waiting[count++] = {squared_gap(node.left), node.left};
    waiting[count++] = {squared_gap(node.right), node.right};
    if (waiting[count - 1] > waiting[count - 2]) std::swap(waiting[count - 1], waiting[count - 2]);
  }
  return best < squared_distance_at(tile_.kernel, limit) ? decay_at(tile_.kernel, best) : limit;
}

// Queries much sparser than the voters make a wide tile, most of whose voters reach few of them.
std::optional<size_t> TileSummer::axis_to_halve() const {
  constexpr double kManyVoters = 512;
  if (tile_.count <= kVectorOfFloats || tile_.dim > Tree::kFewDimensions) return {};
  const auto extent = [&](size_t k) { return (tile_.high[k] - tile_.low[k]) * tile_.scale[k]; };
  size_t widest = 0;
  for (size_t k = 1; k < tile_.dim; ++k) widest = extent(k) > extent(widest) ? k : widest;
  const double far = has_finite_support(tile_.kernel) ? 1 : squared_distance_at(tile_.kernel, 12);
  // With centroids, only the voters in a band as thick as the tile is wide cost anything.
  if (!is_linear_in_u(tile_.kernel) && extent(widest) < std::sqrt(far) / 2) return {};
  double voters = 0;
  tree_.walk([&](std::uint32_t index) {
    if (voters > kManyVoters || squared_gap(index) > far) return false;
    if (tree_.nodes()[index].is_leaf()) voters += tree_.nodes()[index].size();
    return true;
  });
  return voters > kManyVoters ? std::optional(widest) : std::nullopt;
}

// In many dimensions a leaf often holds a few points of another cluster, which would bring all that
// cluster's voters to the whole tile. Moves them to the back, and returns how many are left in
// front.
size_t TileSummer::set_strays_aside(std::span<std::uint32_t> slots) const {
  constexpr double kStrayRatio = 3, kNeverStray = 16;  // in u
  const size_t count = slots.size();
  if (count <= kVectorOfFloats || tile_.dim <= Tree::kFewDimensions) return count;
  double distances[Tile::kQueries], sorted[Tile::kQueries];
  const auto measure_from = [&](const auto& coordinate) {
    std::fill_n(distances, count, 0.0);
    for (size_t k = 0; k < tile_.dim; ++k) {
      const double *column = tile_.queries + k * Tile::kQueries, from = coordinate(k),
                   scale = tile_.scale[k];
      for (size_t i = 0; i < count; ++i) distances[i] += std::pow((column[i] - from) * scale, 2);
    }
  };
  measure_from([&](size_t k) { return tile_.low[k] + mean_offset_[k]; });
  const size_t central = std::min_element(distances, distances + count) - distances;
  measure_from([&](size_t k) { return tile_.queries[k * Tile::kQueries + central]; });
  std::copy_n(distances, count, sorted);
  std::nth_element(sorted, sorted + count / 3, sorted + count);
  const double limit = std::max(kStrayRatio * sorted[count / 3], kNeverStray);
  size_t kept = 0;
  for (size_t i = 0; i < count; ++i) {
    if (distances[i] <= limit) std::swap(slots[kept++], slots[i]);
  }
  return kept;
}

void TileSummer::answer(const Tree& queries, std::span<std::uint32_t> slots, double* out) {
  load(queries, slots);
  if (const size_t kept = set_strays_aside(slots); kept < slots.size()) {
    answer(queries, slots.first(kept), out);
    return answer(queries, slots.subspan(kept), out);
  }
  if (request_.payload == Payload::heading && tile_.kernel == Kernel::gaussian &&
      tile_.dim > Tree::kFewDimensions) {
    slots = answer_by_estimate(slots, out);
    if (slots.empty()) return;
    load(queries, slots);
  }
  const auto axis = &queries == &tree_ ? std::nullopt : axis_to_halve();
  if (!axis) return answer_loaded(queries, slots, out);
  const size_t half = ceil_div(slots.size(), 2 * kVectorOfFloats) * kVectorOfFloats;
  std::ranges::nth_element(
      slots, slots.begin() + half, {},
      [column = queries.column(*axis)](std::uint32_t slot) { return column[slot]; });
  answer(queries, slots.first(half), out);
  answer(queries, slots.subspan(half), out);
}

void TileSummer::answer_loaded(const Tree& queries, std::span<const std::uint32_t> slots,
                               double* out) {
  const auto row = [&](std::uint32_t slot) { return out + slot * request_.outputs; };
  const double total_weight = votes_.voters.total_weight;
  bool may_underflow = false;
  if (has_finite_support(tile_.kernel)) {
    sum_within_support();
  } else {
    may_underflow = sum_shells();
  }

  // Queries whose votes all but underflowed are done again alone, relative to their nearest voter.
  const double lost = total_weight * (used_floats_ ? 0x1p-100 : 0x1p-1022);
  const double faint = lost / skip_tolerance(request_) * 4;
  may_underflow = may_underflow && std::log(lost) > request_.log_floor;
  std::uint32_t again[Tile::kQueries];
  size_t repeats = 0;
  for (size_t i = 0; i < slots.size(); ++i) {
    finish_(tile_.sums + i, Tile::kQueries, 1, row(slots[i]));
    const auto is_faint = [&](const Request::Gauge& gauge) {
      return tile_.sums[gauge.channel * Tile::kQueries + i] < faint;
    };
    if (may_underflow && std::ranges::all_of(request_.gauges, is_faint))
      again[repeats++] = slots[i];
  }
  const double limit = std::log(total_weight) + 8 - request_.log_floor;
  for (const std::uint32_t& slot : std::span(again, repeats)) {
    load(queries, {&slot, 1});
    const double nearest = nearest_decay(limit);
    if (nearest < limit) {
      // Slightly past the nearest voter, so that rounding cannot make its vote underflow.
      tile_.boost = nearest * (1 + (tile_.dim + 2) * kEpsilon) + 0x1p-1000;
      sum_shells();
    }
    finish_(tile_.sums, Tile::kQueries, 1, row(slot), tile_.boost);
  }
}

void TileSummer::exchange(size_t leaf_index, double reach, double* own, std::int64_t* ballots,
                          double ballots_per_weight) {
  const Tree::Node& leaf = tree_.nodes()[leaf_index];
  std::uint32_t slots[Tile::kQueries];
  std::iota(slots, slots + leaf.size(), leaf.begin);
  load(tree_, {slots, leaf.size()});
  std::fill_n(tile_.query_weights, Tile::kQueries, 0.0);
  std::copy_n(tile_.weights + leaf.begin, leaf.size(), tile_.query_weights);
  tile_.ballots = ballots;
  tile_.ballots_per_weight = ballots_per_weight;
  tile_.sums_wanted = Tile::Sums::mutual;
  sum_to_fixed_reach(reach, {leaf.end, tree_.size()});
  tile_.sums_wanted = Tile::Sums::values;
  sum_to_fixed_reach(reach, {leaf.begin, leaf.end});
  std::copy_n(tile_.sums, leaf.size(), own + leaf.begin);
}

}  // namespace votefield
