#include "voting/planner.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/parallel.hpp"
#include "voting/engine_choice.hpp"

// Costs are nanoseconds of one AVX-512 core. Other processors slow both engines about alike.

namespace votefield {
namespace {

using std::size_t;

constexpr double kPatchCost = 8'000;  // a patch, however small
constexpr double kCellCost = 0.8;     // a cell, for each pass over the grid
constexpr double kTapCost = 0.018;    // a cell and tap
constexpr double kRowCost = 0.6;      // a vector that a point touches in a cached grid
constexpr double kCachedCells = 1 << 16;
constexpr double kRestlessPadding = 2;  // bandwidths of room for queries that move

double pair_cost(const Request& request) {
  if (request.payload == Payload::values) return 0.17 + 0.03 * request.value_columns;
  return request.payload == Payload::gradient ? 0.45 : 0.16;
}

bool forced() { return engine_choice == EngineChoice::grid; }

Region region_of(const double* low, const double* high, size_t dim) {
  Region region;
  std::copy_n(low, dim, region.low);
  std::copy_n(high, dim, region.high);
  return region;
}

// Unused axes are [0, 0] in every region, so these need no dimension.
Region intersection(Region a, const Region& b) {
  for (size_t k = 0; k < kMaxGridDim; ++k) {
    a.low[k] = std::max(a.low[k], b.low[k]);
    a.high[k] = std::min(a.high[k], b.high[k]);
  }
  return a;
}

bool is_empty(const Region& region) {
  return !std::ranges::equal(region.low, region.high, std::less_equal());
}

// Calls `visit(node, its box within the region)` for disjoint nodes that hold all points in the
// region. Nodes of at most `fine` points are not opened.
template <class Visit>
void visit_nodes_in(const Tree& tree, const Region& region, size_t fine, const Visit& visit) {
  tree.walk([&](std::uint32_t index) {
    const double *low = tree.low(index), *high = tree.high(index);
    bool inside = true;
    for (size_t k = 0; k < tree.dim(); ++k) {
      if (low[k] > region.high[k] || high[k] < region.low[k]) return false;
      inside &= low[k] >= region.low[k] && high[k] <= region.high[k];
    }
    const Tree::Node& node = tree.nodes()[index];
    if (!inside && !node.is_leaf() && node.size() > fine) return true;
    visit(index, intersection(region_of(low, high, tree.dim()), region));
    return false;
  });
}

struct Neighbours {
  double count = 0;
  Region box;
};

// About how many points lie in a region, and a box that holds them all.
Neighbours neighbours_in(const Tree& tree, const Region& region, size_t fine) {
  Neighbours found;
  bool first = true;
  visit_nodes_in(tree, region, fine, [&](std::uint32_t node, const Region& part) {
    double share = 1;
    for (size_t k = 0; k < tree.dim(); ++k) {
      const double extent = tree.high(node)[k] - tree.low(node)[k];
      if (extent > 0) share *= (part.high[k] - part.low[k]) / extent;
      found.box.low[k] = first ? part.low[k] : std::min(found.box.low[k], part.low[k]);
      found.box.high[k] = first ? part.high[k] : std::max(found.box.high[k], part.high[k]);
    }
    found.count += 1 + share * tree.nodes()[node].size();
    first = false;
  });
  return found;
}

}  // namespace

Region region_of(const Box& box) {
  return region_of(box.low.data(), box.high.data(), box.low.size());
}

bool Planner::worth_planning(const Voters& voters, const Request& request, double queries) {
  // Each cell adds up its voters in rounds, and that rounding must stay small beside rtol.
  const double rounding = std::max(1e-12, std::sqrt(voters.count()) * Patch::kRoundingPerVote);
  return voters.kernel == Kernel::gaussian && voters.dim() <= kMaxGridDim &&
         request.rtol >= rounding && engine_choice != EngineChoice::tiles &&
         (forced() ||
          (queries > 16 && queries * voters.count() * pair_cost(request) > 8 * kPatchCost));
}

Planner::Planner(const Voters& voters, const Request& request, Outlook outlook)
    : voters_(voters), request_(request), outlook_(outlook) {
  const double floor = std::exp(request.log_floor) / request.rtol / voters.total_weight;
  const double share = std::min(1.0, std::max(outlook.faintest / voters.count(), floor));
  const auto [relative, absolute] = Patch::tolerance_for(request, voters.dim(), 0.999 * share);
  for (const int order : Stencil::kOrders) {
    if (const auto stencil =
            find_stencil(order, request.has_slopes(), relative / outlook.sharpening, absolute)) {
      stencils_.push_back(*stencil);
      longest_radius_ = std::max(longest_radius_, stencil->radius);
    }
  }
}

Region Planner::widened(Region region, double bandwidths) const {
  for (size_t k = 0; k < voters_.dim(); ++k) {
    region.low[k] -= bandwidths / voters_.scale[k];
    region.high[k] += bandwidths / voters_.scale[k];
  }
  return region;
}

std::optional<PatchPlan> Planner::price(Region region, double queries, const Region& voter_box,
                                        double near_voters, bool in_order) const {
  const size_t dim = voters_.dim();
  const double channels = request_.value_columns;
  const double most_cells = std::clamp(1.0 * voters_.count() * dim, 0x1p25, 0x1p30);
  const double gathers = request_.payload == Payload::gradient ? 1.6
                         : request_.has_slopes()               ? 1.1
                                                               : 0.7;
  std::optional<PatchPlan> best;
  for (const Stencil& stencil : stencils_) {
    PatchPlan plan{intersection(region, widened(voter_box, stencil.radius)), {}, stencil};
    if (is_empty(plan.queries)) continue;
    plan.voters = intersection(voter_box, widened(plan.queries, stencil.radius));
    if (is_empty(plan.voters)) continue;
    const double cells = plan.cells(voters_.scale);
    double longest = 0;
    for (size_t k = 0; k < dim; ++k) longest = std::max(longest, plan.cells(voters_.scale, k));
    // A position in a long row is rounded, and the field is steep in its tails.
    const double rounding = longest / stencil.cells_per_bandwidth * stencil.radius * 0x1p-51;
    if (cells * channels > most_cells || rounding > stencil.relative / 16) continue;

    const double taps = 2 * stencil.radius * stencil.cells_per_bandwidth;
    const double vectors = (stencil.order + 7) / 8;
    const double misses = in_order ? 1 : 1 + 0.7 * std::log2(std::max(cells / kCachedCells, 1.0));
    const double point =
        1.5 + 0.12 * dim * stencil.order * vectors +
        kRowCost * misses * std::pow(stencil.order, dim - 1) * std::pow(vectors, 1.5);
    const double pass = kCellCost * (cells > 64 * kCachedCells ? 2 : 1);
    const double passes = 1 + 2 * std::floor(near_voters * Patch::kRoundingPerVote / request_.rtol);
    plan.cost = channels * (kPatchCost + cells * (passes * pass + dim * (pass + taps * kTapCost)) +
                            point * (near_voters + gathers * queries * outlook_.visits));
    if (!best || plan.cost < best->cost) best = plan;
  }
  return best;
}

double Planner::tile_cost(const Region& region, double queries, double near_voters) const {
  // The share of the widened region that one tile's cutoff covers.
  double share = 1;
  for (size_t k = 0; k < voters_.dim(); ++k) {
    const double extent = (region.high[k] - region.low[k]) * voters_.scale[k];
    share *= std::min(1.0, 1.9 * longest_radius_ / (extent + 2 * longest_radius_));
  }
  const double pairs = std::min(near_voters, 100 + near_voters * share);
  return queries * outlook_.visits * (20 + pairs * pair_cost(request_)) * (forced() ? 1e9 : 1);
}

std::optional<PatchPlan> Planner::single_patch(const Region& region, double count) const {
  const double voters = voters_.count();
  const Region voter_box = region_of(voters_.cloud.box);
  const auto plan = price(region, count, voter_box, voters, false);
  if (!plan || forced()) return plan;
  // Sorting could at best save the cells and the cache misses.
  const Region spot = region_of(voter_box.low, voter_box.low, voters_.dim());
  const double ideal = price(spot, count, spot, voters, true).value_or(*plan).cost;
  const double sorting = sort_cost(voters + count * outlook_.visits) + 8 * kPatchCost;
  const double all_pairs = voters * (2 + count * outlook_.visits * pair_cost(request_));
  return plan->cost < std::min(1.3 * ideal + sorting, all_pairs) ? plan : std::nullopt;
}

std::optional<PatchPlan> Planner::core_patch() const {
  constexpr size_t kSample = 1024, kWorthwhile = 16 * kSample;
  const PointsView rows = voters_.cloud.rows;
  if (rows.count < kWorthwhile) return {};
  std::array<std::array<double, kSample>, kMaxGridDim> sample;
  for (size_t k = 0; k < rows.dim; ++k) {
    for (size_t i = 0; i < kSample; ++i) sample[k][i] = rows[i * rows.count / kSample][k];
    std::ranges::sort(sample[k]);
  }
  for (const size_t trimmed : {0, 1, 4, 16}) {
    Region core;
    for (size_t k = 0; k < rows.dim; ++k) {
      core.low[k] = sample[k][trimmed];
      core.high[k] = sample[k][kSample - 1 - trimmed];
    }
    // Voters this near the rim are needed again for the queries outside.
    if (const auto plan = single_patch(widened(core, longest_radius_), rows.count)) return plan;
  }
  return {};
}

// Returns the least cost for the node's pending queries, and appends the patches that achieve it.
double Planner::place_below(const Tree& queries, std::span<const std::uint32_t> pending_before,
                            std::uint32_t index, std::vector<Placement>& placements) const {
  constexpr double kFewQueries = 1024;
  const Tree::Node& node = queries.nodes()[index];
  const double pending = pending_before[node.end] - pending_before[node.begin];
  if (pending == 0) return 0;
  const size_t dim = voters_.dim();
  Region region = region_of(queries.low(index), queries.high(index), dim);
  if (outlook_.visits > 1) {
    region = intersection(widened(region, kRestlessPadding), region_of(voters_.cloud.box));
  }
  const Neighbours near =
      neighbours_in(voters_.sorted().tree, widened(region, longest_radius_), node.size() / 8);
  double widest = 0;
  for (size_t k = 0; k < dim; ++k) {
    widest = std::max(widest, (queries.high(index)[k] - queries.low(index)[k]) * voters_.scale[k]);
  }

  const size_t earlier = placements.size();
  double cost = tile_cost(region, pending, near.count);
  if (!node.is_leaf() && pending * outlook_.visits > kFewQueries && widest > longest_radius_) {
    checkpoint();
    cost = place_below(queries, pending_before, node.left, placements);
    cost += place_below(queries, pending_before, node.right, placements);
  }
  if (near.count == 0 || cost < kPatchCost) return cost;
  const auto plan = price(region, pending, near.box, near.count, true);
  if (!plan || plan->cost >= cost) return cost;
  placements.resize(earlier);
  placements.push_back({*plan, {node.begin, node.end}});
  return plan->cost;
}

std::vector<Planner::Placement> Planner::place(const Tree& queries,
                                               std::span<const char> done) const {
  std::vector<Placement> placements;
  if (stencils_.empty()) return placements;
  const Buffer<std::uint32_t> pending_before(queries.size() + 1);
  std::uint32_t pending = pending_before[0] = 0;
  for (size_t slot = 0; slot < queries.size(); ++slot) {
    pending_before[slot + 1] = pending += done.empty() || !done[slot];
  }
  place_below(queries, {pending_before.data(), pending_before.size()}, 0, placements);
  return placements;
}

VoterRows all_rows(const Voters& voters, const Request& request) {
  return {voters.cloud.strided(),
          request.values.data ? request.values : voters.strided_weights(),
          {{0, voters.count()}}};
}

VoterRows rows_in(const SortedVotes& votes, const Region& region) {
  const Tree& tree = votes.sorted.tree;
  VoterRows rows{tree.columns(), votes.values, {}};
  visit_nodes_in(tree, region, 0, [&](std::uint32_t index, const Region&) {
    const Tree::Node& node = tree.nodes()[index];
    if (rows.ranges.empty() || rows.ranges.back().end != node.begin) {
      rows.ranges.push_back({node.begin, node.end});
    }
    rows.ranges.back().end = node.end;
  });
  return rows;
}

}  // namespace votefield
