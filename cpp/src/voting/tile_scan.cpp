#include "voting/tile_scan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "base/parallel.hpp"
#include "voting/kernel.hpp"

namespace votefield {
namespace {

using std::size_t;
using Arithmetic = Tile::Arithmetic;

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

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

TileScan::TileScan(const SortedVotes& votes)
    : votes_(votes), request_(votes.request), tree_(votes.sorted.tree), tile_() {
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

void TileScan::load(const Tree& queries, std::span<const std::uint32_t> slots) {
  const size_t count = tile_.count = slots.size();
  const size_t padded = ceil_div(count, Tile::kPadding) * Tile::kPadding;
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
    if (tile_.dim > Tree::kFewDimensions) {
      mean_offset_[k] = std::reduce(to, to + count) / count - low;
    }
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

void TileScan::choose_arithmetic(double far) {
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

double TileScan::squared_gap(size_t node) const {
  const double *low = tree_.low(node), *high = tree_.high(node);
  double u = 0;
  for (size_t k = 0; k < tile_.dim; ++k) {
    const double gap = std::max(tile_.low[k] - high[k], low[k] - tile_.high[k]);
    const double apart = (gap + std::abs(gap)) / 2 * tile_.scale[k];
    u += apart * apart;
  }
  return u;
}

void TileScan::aim_at(size_t node) {
  double length = 0;
  for (size_t k = 0; k < tile_.dim; ++k) {
    tile_.direction[k] = (votes_.sorted.summaries.centroid(node)[k] +
                          (tree_.low(node)[k] - tile_.low[k]) - mean_offset_[k]) *
                         tile_.scale[k];
    length += tile_.direction[k] * tile_.direction[k];
  }
  tile_.aimed = length > 0.25 && length < kInfinity;
  tile_.leaf_gap = squared_gap(node);
  const double factor = tile_.aimed ? 1 / (std::sqrt(length) * kSlack) : 0;
  for (size_t k = 0; k < tile_.dim; ++k) tile_.direction[k] *= factor * tile_.scale[k];
}

double TileScan::select(size_t leaf, double near, double far, bool bound_rest) {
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

double TileScan::nearest_decay(double limit) const {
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

bool TileScan::has_stand_ins(size_t node, double gap) const {
  const NodeSummaries& summaries = votes_.sorted.summaries;
  if (request_.values.data || summaries.stand_ins(node).empty()) return false;
  const double *low = tree_.low(node), *high = tree_.high(node);
  double farthest = 0;
  for (size_t k = 0; k < tile_.dim; ++k) {
    const double span = std::max(tile_.high[k] - low[k], high[k] - tile_.low[k]) * tile_.scale[k];
    farthest += span * span;
  }
  if (is_linear_in_u(tile_.kernel)) return farthest * kSlack < tile_.edge;
  // Interpolation loses digits where the terms vanish: at the kernel's tip and at its edge.
  const double clearance = (high[0] - low[0]) * tile_.scale[0] / 4;
  return gap > clearance * clearance && (!has_finite_support(tile_.kernel) ||
                                         (std::sqrt(farthest) + clearance) * kSlack < tile_.edge);
}

void TileScan::flush() {
  tile_kernels().flush(tile_);
  const size_t dim = tile_.dim;
  tile_.stand_ins = true;
  for (const std::uint32_t node : summarised_) {
    const std::span<const double> records = votes_.sorted.summaries.stand_ins(node);
    for (size_t first = 0; first < records.size(); first += dim + 2) {
      double* to = tile_.batch + tile_.waiting;
      for (size_t k = 0; k < dim + 2; ++k) to[k * Tile::kBatchStride] = records[first + k];
      for (size_t k = 0; k < dim; ++k)
        to[k * Tile::kBatchStride] += tree_.low(node)[k] - tile_.centre[k];
      if (++tile_.waiting == Tile::kBatch) tile_kernels().flush(tile_);
    }
  }
  tile_kernels().flush(tile_);
  tile_.stand_ins = false;
  summarised_.clear();
}

void TileScan::vote_back(const Tree::Node& leaf, std::int64_t* ballots, double ballots_per_weight) {
  std::fill_n(tile_.query_weights, Tile::kQueries, 0.0);
  std::copy_n(tile_.weights + leaf.begin, leaf.size(), tile_.query_weights);
  tile_.ballots = ballots;
  tile_.ballots_per_weight = ballots_per_weight;
  tile_.sums_wanted = ballots ? Tile::Sums::mutual : Tile::Sums::values;
}

}  // namespace votefield
