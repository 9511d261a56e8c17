#include "voting/tile_summer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "voting/kernel.hpp"
#include "voting/tile_splits.hpp"

namespace votefield {
namespace {

using std::size_t;

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Beyond this decay every vote underflows.
constexpr double kLastDecay = 750;

}  // namespace

double TileSummer::skip_tolerance(const Request& request) {
  return std::max(request.rtol, kEpsilon / 4) / 2;
}

// Sums the voters in `slots` that are within the kernel's support, or else within decay `reach`.
void TileSummer::sum_to_fixed_reach(double reach, Range slots) {
  const double far = squared_reach(tile_.kernel, reach);
  const bool whole = slots.size() == tree_.size();
  scan_.choose_arithmetic(far);
  tree_.walk([&](std::uint32_t index) {
    const Tree::Node& node = tree_.nodes()[index];
    if (node.end <= slots.begin || node.begin >= slots.end) return false;
    const double u = scan_.squared_gap(index);
    if (u >= far) return false;
    if (whole && scan_.has_stand_ins(index, u)) {
      scan_.select_stand_ins(index);
      return false;
    }
    if (node.is_leaf()) scan_.select(index, 0, far, false);
    return true;
  });
  scan_.flush();
}

// Sums the voters from u = `near` out to decay `reach`. Returns a bound on all beyond, in units of
// exp(-reach).
double TileSummer::sum_shell(double near, double reach) {
  const Kernel kernel = tile_.kernel;
  const double far = squared_distance_at(kernel, reach);
  const bool grows = kernel == Kernel::gaussian && request_.has_slopes();
  // A node's box gives a loose bound, so it stands for its voters only if that bound is small.
  const double small_weight = 2 * votes_.voters.total_weight / tree_.size();
  scan_.choose_arithmetic(far);
  double rest = 0;
  tree_.walk([&](std::uint32_t index) {
    const double u = scan_.squared_gap(index);
    const bool summarised = scan_.has_stand_ins(index, u);
    if (summarised && u < far) {
      if (u >= near) scan_.select_stand_ins(index);
      return false;
    }
    if (summarised || u > far * kSlack) {
      const double decay = std::min(decay_at(kernel, u) - reach, 600.0);
      const double bound = votes_.sorted.summaries.weight(index) * std::exp(-decay);
      if (summarised || bound <= small_weight) {
        rest += grows ? bound * std::sqrt(std::min(u, far + 1200)) : bound;
        return false;
      }
    }
    if (tree_.nodes()[index].is_leaf()) rest += scan_.select(index, near, far, true);
    return true;
  });
  scan_.flush();
  return rest;
}

// The smallest sum of term sizes in the tile, as a multiple of the largest term per unit of weight.
double TileSummer::least_size() const {
  const auto least = [&](size_t channel) {
    const double* sums = scan_.sums(channel);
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
             scan_.squared_gap(0) < squared_distance_at(tile_.kernel, reach);
    }
    near = squared_distance_at(tile_.kernel, reach);
    const double stride = std::max(first_step, (reach - tile_.boost) / 4);
    reach = std::max(reach * kSlack, -log_rest) + std::min(log_rest - log_allowed + 1, stride);
    reach = std::min(reach, tile_.boost * kSlack + kLastDecay + 1);
  }
}

// In many dimensions the bounds on the voters left out are so loose that shells take in several
// times too many. A heading can do with an estimate: what lies beyond a plane at some decay adds no
// more than the peak density, decayed as much. That is set against a fair part of one vote, which a
// path that started at a voter nearly always collects. Returns the slots that did not.
std::span<std::uint32_t> TileSummer::answer_by_estimate(std::span<std::uint32_t> slots,
                                                        double* out) {
  const double least = votes_.voters.total_weight / votes_.voters.count() / 2;
  const double reach =
      std::log(votes_.sorted.summaries.peak_estimate() / least / skip_tolerance(request_));
  sum_to_fixed_reach(reach, {0, tree_.size()});
  size_t lost = 0;
  for (size_t i = 0; i < slots.size(); ++i) {
    finish_(tile_.sums + i, Tile::kQueries, 1, out + slots[i] * request_.outputs);
    if (tile_.sums[i] < least) slots[lost++] = slots[i];
  }
  return slots.first(lost);
}

void TileSummer::answer_loaded(const Tree& queries, std::span<const std::uint32_t> slots,
                               double* out) {
  const auto row = [&](std::uint32_t slot) { return out + slot * request_.outputs; };
  const double total_weight = votes_.voters.total_weight;
  bool may_underflow = false;
  if (has_finite_support(tile_.kernel)) {
    sum_to_fixed_reach(0, {0, tree_.size()});
  } else {
    may_underflow = sum_shells();
  }

  // Queries whose votes all but underflowed are done again alone, relative to their nearest voter.
  const double lost = total_weight * (scan_.used_floats() ? 0x1p-100 : 0x1p-1022);
  const double faint = lost / skip_tolerance(request_) * 4;
  may_underflow = may_underflow && std::log(lost) > request_.log_floor;
  std::uint32_t again[Tile::kQueries];
  size_t repeats = 0;
  for (size_t i = 0; i < slots.size(); ++i) {
    finish_(tile_.sums + i, Tile::kQueries, 1, row(slots[i]));
    const auto is_faint = [&](const Request::Gauge& gauge) {
      return scan_.sums(gauge.channel)[i] < faint;
    };
    if (may_underflow && std::ranges::all_of(request_.gauges, is_faint)) {
      again[repeats++] = slots[i];
    }
  }
  const double limit = std::log(total_weight) + 8 - request_.log_floor;
  for (const std::uint32_t& slot : std::span(again, repeats)) {
    scan_.load(queries, {&slot, 1});
    const double nearest = scan_.nearest_decay(limit);
    if (nearest < limit) {
      // Slightly past the nearest voter, so that rounding cannot make its vote underflow.
      scan_.set_boost(nearest * (1 + (tile_.dim + 2) * kEpsilon) + 0x1p-1000);
      sum_shells();
    }
    finish_(tile_.sums, Tile::kQueries, 1, row(slot), tile_.boost);
  }
}

void TileSummer::answer(const Tree& queries, std::span<std::uint32_t> slots, double* out) {
  scan_.load(queries, slots);
  if (const size_t first = split_tile(scan_, queries, slots); first < slots.size()) {
    answer(queries, slots.first(first), out);
    return answer(queries, slots.subspan(first), out);
  }
  if (request_.payload == Payload::heading && tile_.kernel == Kernel::gaussian &&
      tile_.dim > Tree::kFewDimensions) {
    slots = answer_by_estimate(slots, out);
    if (slots.empty()) return;
    scan_.load(queries, slots);
  }
  answer_loaded(queries, slots, out);
}

void TileSummer::exchange(const Tree::Node& leaf, double reach, double* own, std::int64_t* ballots,
                          double ballots_per_weight) {
  std::uint32_t slots[Tile::kQueries];
  std::iota(slots, slots + leaf.size(), leaf.begin);
  scan_.load(tree_, {slots, leaf.size()});
  scan_.vote_back(leaf, ballots, ballots_per_weight);
  sum_to_fixed_reach(reach, {leaf.end, tree_.size()});
  scan_.vote_back(leaf, nullptr, 0);
  sum_to_fixed_reach(reach, {leaf.begin, leaf.end});
  std::copy_n(tile_.sums, leaf.size(), own + leaf.begin);
}

}  // namespace votefield
