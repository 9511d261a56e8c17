#include "regions/merging.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <limits>
#include <queue>
#include <utility>

#include "base/parallel.hpp"
#include "base/progress.hpp"

namespace votefield {
namespace {

using std::size_t;
using std::uint32_t;
using std::uint64_t;

constexpr double kRepricingGrowth = 17.0 / 16;
constexpr uint32_t kNoBorder = ~0u;

// Orders as the float does.
uint32_t rank_of(float cost) {
  const auto bits = std::bit_cast<uint32_t>(cost);
  return bits >> 31 ? ~bits : bits | 1u << 31;
}

class Merger {
 public:
  Merger(const RegionGraph& graph, MergeCost& model)
      : model_(model), regions_(graph.outer_lengths.size()), edges_(graph.borders.size()) {
    for (uint32_t region = 0; region < regions_.size(); ++region) {
      if (region % (1 << 16) == 0) checkpoint();
      regions_[region].priced_size = model.size(region);
      regions_[region].borders.reserve(8);
    }
    for (uint32_t border = 0; border < edges_.size(); ++border) {
      if (border % (1 << 14) == 0) checkpoint();
      const Border& given = graph.borders[border];
      edges_[border] = {given.first, given.second};
      regions_[given.first].borders.push_back(border);
      regions_[given.second].borders.push_back(border);
      price(border);
    }
  }

  std::vector<Merge> run(float limit) {
    Progress progress(static_cast<double>(regions_.size()));
    std::vector<Merge> merges;
    float highest = -std::numeric_limits<float>::infinity();
    for (size_t popped = 1; !queue_.empty(); ++popped) {
      if (popped % 1024 == 0) checkpoint();
      const uint64_t entry = queue_.top();
      queue_.pop();
      const auto border = static_cast<uint32_t>(entry);
      Edge& edge = edges_[border];
      if (edge.gone() || edge.queued_rank != entry >> 32) continue;
      const float cost = model_.cost(edge.first, edge.second, border);
      if (rank_of(cost) > edge.queued_rank) {
        enqueue(border, rank_of(cost));
        continue;
      }
      if (cost > limit) break;
      uint32_t kept = edge.first, gone = edge.second;
      if (model_.size(kept) < model_.size(gone)) std::swap(kept, gone);
      merges.push_back({kept, gone, highest = std::max(highest, cost)});
      merge(kept, gone, border);
      progress.advance(1);
    }
    return merges;
  }

 private:
  struct Region {
    std::vector<uint32_t> borders;  // some may be gone
    double priced_size = 0;
  };

  struct Edge {
    uint32_t first = 0, second = 0;
    uint32_t queued_rank = ~0u;

    bool gone() const { return first == second; }
    void remove() { first = second; }
    uint32_t other_than(uint32_t region) const { return first ^ second ^ region; }
  };

  void enqueue(uint32_t border, uint32_t rank) {
    edges_[border].queued_rank = rank;
    queue_.push(uint64_t{rank} << 32 | border);
  }

  // A price that has risen is noticed when the old one reaches the front.
  void price(uint32_t border) {
    const Edge& edge = edges_[border];
    const uint32_t rank = rank_of(model_.cost(edge.first, edge.second, border));
    if (rank < edge.queued_rank) enqueue(border, rank);
  }

  const std::vector<uint32_t>& live_borders(uint32_t region) {
    std::erase_if(regions_[region].borders, [&](uint32_t border) { return edges_[border].gone(); });
    return regions_[region].borders;
  }

  uint32_t border_between(uint32_t a, uint32_t b) {
    if (regions_[a].borders.size() > regions_[b].borders.size()) std::swap(a, b);
    for (const uint32_t border : regions_[a].borders) {
      if (edges_[border].other_than(a) == b && !edges_[border].gone()) return border;
    }
    return kNoBorder;
  }

  void merge(uint32_t kept, uint32_t gone, uint32_t between) {
    edges_[between].remove();
    model_.merge_regions(kept, gone, between);
    Region& region = regions_[kept];
    const bool reprice_all = model_.size(kept) >= kRepricingGrowth * region.priced_size;
    for (uint32_t border : std::exchange(regions_[gone].borders, {})) {
      Edge& edge = edges_[border];
      if (edge.gone()) continue;
      const uint32_t neighbour = edge.other_than(gone);
      if (const uint32_t twin = border_between(kept, neighbour); twin != kNoBorder) {
        model_.merge_borders(twin, border);
        edge.remove();
        border = twin;
      } else {
        edge.first = kept;
        edge.second = neighbour;
        region.borders.push_back(border);
      }
      if (!reprice_all) price(border);
    }
    if (!reprice_all) return;
    region.priced_size = model_.size(kept);
    for (const uint32_t border : live_borders(kept)) price(border);
  }

  MergeCost& model_;
  std::vector<Region> regions_;
  std::vector<Edge> edges_;
  std::priority_queue<uint64_t, std::vector<uint64_t>, std::greater<>> queue_;  // rank, border
};

}  // namespace

std::vector<Merge> merge_cheapest_first(const RegionGraph& graph, MergeCost& model, float limit) {
  return Merger(graph, model).run(limit);
}

}  // namespace votefield
