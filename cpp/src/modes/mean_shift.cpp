#include "votefield/mean_shift.hpp"

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "base/require.hpp"
#include "modes/ascent.hpp"
#include "modes/claims.hpp"
#include "modes/clusters.hpp"
#include "modes/plateaus.hpp"
#include "voting/kernel.hpp"

namespace votefield {
namespace {

using std::size_t;

// All paths first climb on rough shifts. The few distinct places where they land are then polished.
constexpr double kRoughRtol = 4e-3, kFineRtol = 1e-8;
constexpr Pace kRough = {.tolerance = 2e-3, .noise = 1e-5, .merge_cell = 0.02, .stray = 3e-3};
// Paths go astray mostly on wide plateaus, which take more points than many dimensions ever have.
constexpr Pace kBold = {.tolerance = 2e-3, .noise = 1e-5, .merge_cell = 0.05, .stray = 1e-2};
constexpr Pace kSettle = {.tolerance = 1e-5, .noise = 3e-7, .merge_cell = 1e-3, .stray = 3e-3};
constexpr Pace kFine = {.tolerance = 1e-5, .noise = 1e-10, .merge_cell = 1e-3, .stray = 3e-3};
// Where g jumps, the map from one position to the next does too, and only plain steps follow it.
constexpr Pace kJumpy = {.tolerance = 1e-7, .noise = 1e-10, .merge_cell = 5e-3};
constexpr Pace kPlain = {.tolerance = 1e-6, .noise = 1e-10};

bool jumps_at_edge(Kernel kernel) {
  return kernel == Kernel::epanechnikov || kernel == Kernel::cosine;
}

// Ends of paths nearer than this, in bandwidths, are one mode.
double mode_radius(Kernel kernel) { return jumps_at_edge(kernel) ? 0.5 : 0.01; }

Request heading(const Voters& voters, double rtol) {
  return request_for(voters, Payload::heading, Finish::mean, rtol);
}

Cover cover_for(const Voters& voters, const Request& request, size_t paths) {
  // Scattered paths leave most lanes of their tiles empty, so a few cost as much as many.
  constexpr double kFullTiles = 256;
  return make_cover(voters, request, kTypicalSteps * (paths + kFullTiles) / voters.count());
}

// A path can come to rest on a saddle, in symmetric data above all. After a small push in no
// special direction it leaves a saddle, but returns to a maximum.
void nudge(Points& positions, std::span<const double> scale) {
  constexpr double kPush = 1e-3;
  std::vector<double> push(scale.size());
  for (size_t k = 0; k < push.size(); ++k) {
    push[k] = kPush * std::cos(1.0 + k * k) / std::sqrt(push.size()) / scale[k];
  }
  for (size_t row = 0; row < positions.count(); ++row) {
    for (size_t k = 0; k < push.size(); ++k) positions[row][k] += push[k];
  }
}

// The tree of the starts: the voters' own, or one put into `storage`.
const Tree& sort_starts(const Field::State& state, PointsView starts, const char* name,
                        std::optional<Tree>& storage) {
  std::optional<Cloud> own;
  const Cloud& cloud = state.adopt(starts, name, own);
  return own ? storage.emplace(cloud, state.voters.scale) : state.voters.sorted().tree;
}

struct Destinations {
  Points ends;
  std::vector<std::uint32_t> end_of_row;
};

Destinations find_destinations(const Field::State& state, PointsView starts) {
  const Voters& voters = state.voters;
  Progress progress(1);
  std::optional<Tree> storage;
  const Tree& tree = sort_starts(state, starts, "queries", storage);

  std::vector<std::uint32_t> end_of_row = tree.slot_of_each_row();
  const auto follow = [&](const std::vector<std::uint32_t>& next) {
    for (std::uint32_t& entry : end_of_row) entry = next[entry];
  };
  Points ends;
  const auto climb = [&](const Tree& from, const Request& request, const Cover& cover, Pace pace) {
    Landings landings = ascend(voters, request, cover, from, pace);
    follow(landings.end_of_slot);
    ends = std::move(landings.ends);
  };
  const auto sorted_ends = [&] {
    Tree landed(Cloud(ends), voters.scale);
    follow(landed.slot_of_each_row());
    return landed;
  };
  const Request rough = heading(voters, kRoughRtol), fine = heading(voters, kFineRtol);
  if (jumps_at_edge(voters.kernel)) {
    progress.rest();
    climb(tree, fine, {}, kJumpy);
    return {std::move(ends), std::move(end_of_row)};
  }
  const Cover& cover = state.cover(rough);
  progress.next(0.85);
  climb(tree, rough, cover, voters.dim() > Tree::kFewDimensions ? kBold : kRough);
  progress.rest();
  // At the edge of a finite kernel, a push would decide which of two like points moves.
  if (voters.kernel == Kernel::gaussian) nudge(ends, voters.scale);
  // With thousands of voters to a mode, each fine step that the cover can spare is worth it.
  if (!cover.empty() && 1000 * ends.count() < voters.count()) {
    climb(sorted_ends(), rough, cover, kSettle);
  }
  const Cover fine_cover = cover_for(voters, fine, ends.count());
  climb(sorted_ends(), fine, fine_cover, kFine);
  return {std::move(ends), std::move(end_of_row)};
}

}  // namespace

Clusters mean_shift(const Field& field) { return mean_shift(field, field.points()); }

Clusters mean_shift(const Field& field, PointsView starts) {
  const Field::State& state = field.state();
  require_mean_shift_kernel(state.voters.kernel);
  Progress progress(1);
  progress.next(0.95);
  require(starts.count > 0, "starts is empty.");
  const auto [ends, end_of_row] = find_destinations(state, starts);
  progress.rest();
  const std::vector<double> logs = log_density_at(state, ends);
  Claims claims(ends, state.voters.scale);
  std::vector<std::uint32_t> peaks = claims.claim_by_rank(logs, mode_radius(state.voters.kernel));
  require(!std::isinf(logs[peaks[0]]), "starts are all outside the kernels' support.");
  while (std::isinf(logs[peaks.back()])) peaks.pop_back();

  const Cloud places(ends, peaks);
  std::vector<double> heights;
  for (const std::uint32_t end : peaks) heights.push_back(logs[end]);
  const std::vector<std::uint32_t> centres = join_plateaus(state, places.rows, heights);
  std::vector<std::uint32_t> modes;
  std::vector<std::int64_t> label_of_peak(peaks.size());
  for (size_t peak = 0; peak < peaks.size(); ++peak) {
    if (centres[peak] != peak) continue;
    label_of_peak[peak] = modes.size();
    modes.push_back(peak);
  }

  auto labels = result_vector<std::int64_t>(end_of_row.size());
  std::ranges::transform(end_of_row, labels.begin(), [&](std::uint32_t end) {
    return std::isinf(logs[end]) ? Claims::kNone : label_of_peak[centres[claims.label(end)]];
  });
  Clusters clusters = make_clusters(state, places.rows, heights, modes, std::move(labels));
  Plateaus& plateaus = clusters.plateaus;
  for (size_t peak = 0; peak < peaks.size(); ++peak) {
    if (centres[peak] == peak) continue;
    plateaus.places.values.insert(plateaus.places.values.end(), places.rows[peak],
                                  places.rows[peak + 1]);
    plateaus.labels.push_back(label_of_peak[centres[peak]]);
  }
  state.frame.restore_positions(plateaus.places);
  return clusters;
}

std::vector<std::int64_t> predict(const Field& field, PointsView modes, const Plateaus& plateaus,
                                  PointsView queries) {
  const Field::State& state = field.state();
  const Kernel kernel = state.voters.kernel;
  require_mean_shift_kernel(kernel);
  const Cloud centres = state.frame.adopt(modes, "modes");
  const Cloud places = state.frame.adopt(plateaus.places, "plateaus");
  require(plateaus.labels.size() == places.rows.count, "plateaus needs one label a place.");
  if (queries.count == 0) {
    state.frame.adopt(queries, "queries");
    return {};
  }
  const auto [ends, end_of_row] = find_destinations(state, queries);
  Claims claims(ends, state.voters.scale);
  // A new path may end at a tiny maximum that no point's path found, between two claimed areas.
  for (const double widening : {1, 2}) {
    for (size_t mode = 0; mode < modes.count; ++mode) {
      claims.claim(centres.rows[mode], widening * mode_radius(kernel), mode);
    }
    const double reach = widening == 1
                             ? mode_radius(kernel)
                             : kPlateauReach * std::sqrt(axis_variance(kernel, modes.dim));
    for (size_t place = 0; place < places.rows.count; ++place) {
      claims.claim(places.rows[place], reach, plateaus.labels[place]);
    }
  }
  const auto logs =
      has_finite_support(kernel) ? log_density_at(state, ends) : std::vector<double>();
  auto labels = result_vector<std::int64_t>(queries.count);
  std::ranges::transform(end_of_row, labels.begin(), [&](std::uint32_t end) {
    return !logs.empty() && std::isinf(logs[end]) ? Claims::kNone : claims.label(end);
  });
  return labels;
}

std::vector<Points> paths(const Field& field, PointsView starts) {
  const Field::State& state = field.state();
  require_mean_shift_kernel(state.voters.kernel);
  if (starts.count == 0) {
    state.frame.adopt(starts, "starts");
    return {};
  }
  std::optional<Tree> storage;
  const Tree& tree = sort_starts(state, starts, "starts", storage);
  std::vector<Points> steps(tree.size(), Points{{}, starts.dim});
  const Request request = heading(state.voters, std::min(state.rtol, kFineRtol));
  ascend(state.voters, request, cover_for(state.voters, request, tree.size()), tree, kPlain,
         [&](std::uint32_t slot, const double* position) {
           steps[slot].values.insert(steps[slot].values.end(), position, position + starts.dim);
         });
  parallel_ranges(steps.size(), 1024, [&](size_t begin, size_t end) {
    for (size_t slot = begin; slot < end; ++slot) state.frame.restore_positions(steps[slot]);
  });

  std::vector<Points> whole;
  for (const std::uint32_t slot : tree.slot_of_each_row()) {
    if (whole.size() % 1024 == 0) poll();
    const double* start = starts[whole.size()];
    std::vector<double>& values =
        whole.emplace_back(Points{{start, start + starts.dim}, starts.dim}).values;
    values.insert(values.end(), steps[slot].values.begin(), steps[slot].values.end());
  }
  return whole;
}

}  // namespace votefield
