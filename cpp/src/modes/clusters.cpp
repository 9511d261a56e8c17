#include "modes/clusters.hpp"

#include <cmath>

namespace votefield {

std::vector<double> log_density_at(const Field::State& state, PointsView positions, double rtol) {
  Request request = state.density_request(Payload::values, Finish::logarithm);
  request.rtol = std::min(request.rtol, rtol);
  std::vector<double> logs(positions.count);
  sum_votes(state.voters, request, Cloud(positions), &kNoPatches, logs.data());
  return logs;
}

Clusters make_clusters(const Field::State& state, PointsView positions,
                       std::span<const double> log_densities, std::span<const std::uint32_t> chosen,
                       std::vector<std::int64_t> labels) {
  Clusters clusters{std::move(labels), {{}, positions.dim}, {}, {}, {{{}, positions.dim}, {}}};
  for (const std::uint32_t row : chosen) {
    clusters.modes.values.insert(clusters.modes.values.end(), positions[row], positions[row + 1]);
    clusters.densities.push_back(std::exp(log_densities[row]));
  }
  state.frame.restore_positions(clusters.modes);
  clusters.sizes.resize(chosen.size());
  for (const std::int64_t label : clusters.labels) {
    if (label >= 0) ++clusters.sizes[label];
  }
  return clusters;
}

}  // namespace votefield
