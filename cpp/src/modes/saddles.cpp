#include "modes/saddles.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "base/union_find.hpp"
#include "modes/neighbours.hpp"
#include "voting/kernel.hpp"
#include "voting/row_groups.hpp"

// The density rises along every path. So the lowest density on a segment between any two places of
// two basins is a lower bound on the saddle between their modes. The best such bound is kept.

namespace votefield {
namespace {

using std::size_t;
using std::uint32_t;

constexpr double kRtol = 1e-3;
// The side of a cell that one point stands for, and the spacing of probes along a segment, in
// standard deviations of the kernel.
constexpr double kResolution = 0.5;
constexpr size_t kMostProbes = 33;

// The few points that stand for the basins. The modes come first.
struct Posts {
  Points places;
  std::vector<uint32_t> basins;
};

Posts choose_posts(const Field::State& state, const Clusters& basins, double cell) {
  std::optional<Cloud> storage;
  const PointsView rows = state.adopt(state.points.all, "points", storage).rows;
  const Cloud modes = state.frame.adopt(basins.modes, "modes");
  const size_t count = modes.rows.count;
  Posts posts{{{modes.rows[0], modes.rows[count]}, rows.dim}, std::vector<uint32_t>(count)};
  std::iota(posts.basins.begin(), posts.basins.end(), 0u);

  std::vector<uint32_t> chosen = group_by_cell(rows, state.voters.scale, cell).first_row;
  std::erase_if(chosen, [&](uint32_t row) { return basins.labels[row] < 0; });
  // In many dimensions no two points share a cell, and a search looks at nearly all pairs.
  constexpr double kMostPosts = 8192, kFewestInBasin = 16;
  const bool thin = rows.dim > Tree::kFewDimensions && chosen.size() > kMostPosts;
  std::vector<double> sizes(count), due(count);
  for (const uint32_t row : chosen) ++sizes[basins.labels[row]];
  for (const uint32_t row : chosen) {
    const size_t basin = basins.labels[row];
    due[basin] += thin ? std::max(kMostPosts / chosen.size(), kFewestInBasin / sizes[basin]) : 1;
    if (due[basin] < 1) continue;
    --due[basin];
    posts.places.values.insert(posts.places.values.end(), rows[row], rows[row + 1]);
    posts.basins.push_back(basin);
  }
  return posts;
}

// Two posts, of which the first is in the denser mode's basin.
struct Link {
  uint32_t from, to;
  double u;
};

// Short links across the borders of basins, and then of whatever those connect, until all are one.
std::vector<Link> link_basins(const Posts& posts, size_t basins, std::span<const double> scale) {
  constexpr size_t kNeighbours = 4;
  std::vector<Link> links;
  UnionFind connected(basins);
  std::vector<uint32_t> groups = posts.basins;
  for (size_t parts = basins; parts > 1;) {
    const auto near = nearest_strangers(posts.places, scale, kNeighbours, groups);
    const auto near_to = [&](size_t post) {
      return std::span(&near[post * kNeighbours], kNeighbours);
    };
    for (uint32_t post = 0; post < groups.size(); ++post) {
      for (const auto& [other, u] : near_to(post)) {
        const auto shorter = [&, far_end = other, length = u](const Neighbour& back) {
          if (back.row == post) return far_end < post && back.found();  // the same link
          return groups[back.row] == groups[post] && 2 * back.u < length;
        };
        if (std::isinf(u) || std::ranges::any_of(near_to(other), shorter)) continue;
        const uint32_t a = posts.basins[post], b = posts.basins[other];
        links.push_back(a < b ? Link{post, other, u} : Link{other, post, u});
        if (connected.find(a) == connected.find(b)) continue;
        connected.attach(connected.find(a), b);
        --parts;
      }
    }
    for (uint32_t& group : groups) group = connected.find(group);
  }
  return links;
}

void append_between(Points& rows, const double* from, const double* to, double share) {
  for (size_t k = 0; k < rows.dim; ++k) rows.values.push_back(from[k] + share * (to[k] - from[k]));
}

// Rough sums of the field, in its frame.
class Terrain {
 public:
  Terrain(const Field::State& state, double spacing, double probes)
      : voters_(state.voters),
        spacing_(spacing),
        heights_(state.density_request(Payload::values, Finish::logarithm)),
        headings_(request_for(voters_, Payload::heading, Finish::mean, kRtol)) {
    heights_.rtol = kRtol;
    cover_ = make_cover(voters_, heights_, probes / voters_.count());
  }

  std::vector<double> log_density(PointsView places) const {
    std::vector<double> logs(places.count);
    sum_votes(voters_, heights_, Cloud(places), &cover_, logs.data());
    return logs;
  }

  void step_uphill(Points& places) const {
    std::vector<double> shifts(places.values.size());
    sum_votes(voters_, headings_, Cloud(places), &kNoPatches, shifts.data());
    for (size_t i = 0; i < shifts.size(); ++i)
      places.values[i] += shifts[i] / voters_.scale[i % places.dim];
  }

  // Pass i may also be crossed from row 2i of `ends` to row 2i + 1. Only the `first` try, across
  // empty space, may be too long for its probes; a later one could step over the valley.
  void try_segments(PointsView ends, bool first, std::span<Pass> passes, double* saddles) const {
    Points probes{{}, ends.dim};
    std::vector<size_t> starts = {0};
    for (size_t i = 0; i < passes.size(); ++i) {
      const double *from = ends[2 * i], *to = ends[2 * i + 1];
      double u = 0;
      for (size_t k = 0; k < ends.dim; ++k) u += std::pow((to[k] - from[k]) * voters_.scale[k], 2);
      const double wanted = 2 * std::ceil(std::sqrt(u) / spacing_ / 2 + 1e-9) + 1;
      const size_t count = wanted <= kMostProbes ? wanted : first ? kMostProbes : 0;
      for (size_t j = 0; j < count; ++j) append_between(probes, from, to, j / (count - 1.0));
      starts.push_back(probes.count());
    }
    const std::vector<double> logs = log_density(probes);
    for (size_t i = 0; i < passes.size(); ++i) {
      const std::span along(logs.data() + starts[i], starts[i + 1] - starts[i]);
      if (along.empty()) continue;
      const auto [share, lowest] = lowest_of(along);
      if (!first && lowest <= passes[i].log_density) continue;
      passes[i].log_density = lowest;
      for (size_t k = 0; k < ends.dim; ++k)
        saddles[i * ends.dim + k] = std::lerp(ends[2 * i][k], ends[2 * i + 1][k], share);
    }
  }

 private:
  // The share of the way at which evenly spaced samples are lowest, and the value there.
  static std::pair<double, double> lowest_of(std::span<const double> logs) {
    const size_t last = logs.size() - 1;
    size_t at = last / 2;
    for (size_t j = 0; j <= last; ++j) at = logs[j] < logs[at] ? j : at;
    double offset = 0, lowest = logs[at];
    if (at > 0 && at < last) {
      const double slope = (logs[at + 1] - logs[at - 1]) / 2;
      const double bend = logs[at + 1] + logs[at - 1] - 2 * lowest;
      if (std::isfinite(bend) && bend > 0) offset = -slope / bend, lowest += slope * offset / 2;
    }
    return {(at + offset) / last, lowest};
  }

  const Voters& voters_;
  double spacing_;
  Request heights_, headings_;
  Cover cover_;
};

// Bounds the memory that probes take.
size_t batch_size(size_t dim) { return ceil_div(1 << 16, dim); }

// For each pair of basins, the link that seems to cross highest.
std::vector<Link> best_links(const std::vector<Link>& links, const Posts& posts,
                             std::span<const double> post_logs, const Terrain& terrain) {
  std::vector<std::tuple<uint32_t, uint32_t, double, double, size_t>> ranked;
  const size_t batch = kMostProbes * batch_size(posts.places.dim);
  for (size_t begin = 0; begin < links.size(); begin += batch) {
    const std::span some(&links[begin], std::min(batch, links.size() - begin));
    Points middles{{}, posts.places.dim};
    for (const Link& link : some)
      append_between(middles, posts.places[link.from], posts.places[link.to], 0.5);
    const std::vector<double> logs = terrain.log_density(middles);
    for (size_t i = 0; i < some.size(); ++i) {
      const auto [from, to, u] = some[i];
      const double height = std::min({logs[i], post_logs[from], post_logs[to]});
      ranked.emplace_back(posts.basins[from], posts.basins[to], -height, u, begin + i);
    }
  }
  size_t comparisons = 0;
  std::ranges::sort(ranked, [&](const auto& a, const auto& b) {
    if (++comparisons % (1 << 16) == 0) checkpoint();
    return a < b;
  });
  std::vector<Link> best;
  for (const auto& [from, to, depth, u, index] : ranked) {
    if (best.empty() || posts.basins[best.back().from] != from ||
        posts.basins[best.back().to] != to) {
      best.push_back(links[index]);
    }
  }
  return best;
}

// Appends the passes that `links` lead to. Their ends first cross as they are, then after each of a
// few steps uphill, which bring them to the ridge, and at last from the summits.
void cross(std::span<const Link> links, const Posts& posts, const Terrain& terrain,
           Landscape& land) {
  constexpr int kSteps = 2;
  const size_t first = land.passes.size(), dim = posts.places.dim;
  Points ends{{}, dim}, summits{{}, dim};
  for (const Link& link : links) {
    land.passes.push_back({posts.basins[link.from], posts.basins[link.to], 0, link.u});
    for (const uint32_t post : {link.from, link.to}) {
      const double* summit = land.summits[posts.basins[post]];
      ends.values.insert(ends.values.end(), posts.places[post], posts.places[post + 1]);
      summits.values.insert(summits.values.end(), summit, summit + dim);
    }
  }
  land.saddles.values.resize(land.passes.size() * dim);
  const std::span passes(&land.passes[first], links.size());
  for (int step = 0; step <= kSteps; ++step) {
    if (step > 0) terrain.step_uphill(ends);
    terrain.try_segments(ends, step == 0, passes, land.saddles[first]);
  }
  terrain.try_segments(summits, false, passes, land.saddles[first]);
}

}  // namespace

Landscape find_saddles(const Field::State& state, const Clusters& basins) {
  constexpr double kProbesPerLink = 3, kProbesPerBasin = 50;
  const size_t dim = state.voters.dim(), count = basins.modes.count();
  const double spacing = kResolution * std::sqrt(axis_variance(state.voters.kernel, dim));
  Progress progress(4);
  progress.next(0);
  const Posts posts = choose_posts(state, basins, spacing);
  const std::vector<Link> all_links = link_basins(posts, count, state.voters.scale);
  const Terrain terrain(state, spacing,
                        kProbesPerLink * all_links.size() + kProbesPerBasin * count);
  progress.next(1);
  const std::vector<double> logs = terrain.log_density(posts.places);

  Landscape land{{{posts.places[0], posts.places[count]}, dim},
                 {logs.begin(), logs.begin() + count},
                 {},
                 {{}, dim}};
  for (size_t post = count; post < logs.size(); ++post) {
    const uint32_t basin = posts.basins[post];
    if (logs[post] < land.log_peaks[basin] + 2 * kRtol) continue;
    land.log_peaks[basin] = logs[post];
    std::copy_n(posts.places[post], dim, land.summits[basin]);
  }
  progress.next(0);
  const std::vector<Link> links = best_links(all_links, posts, logs, terrain);
  for (size_t begin = 0; begin < links.size(); begin += batch_size(dim)) {
    const size_t size = std::min(batch_size(dim), links.size() - begin);
    cross({&links[begin], size}, posts, terrain, land);
    progress.advance(3.0 * size / links.size());
  }
  return land;
}

}  // namespace votefield
