#pragma once

#include <span>
#include <vector>

#include "votefield/mean_shift.hpp"
#include "voting/field_state.hpp"

namespace votefield {

/// The field's log density at positions in its frame, to `rtol` or to the field's if that is finer.
std::vector<double> log_density_at(const Field::State& state, PointsView positions,
                                   double rtol = 1e-6);

/// Clusters whose modes are the rows `chosen` of `positions`, in the frame, in that order. `labels`
/// index `chosen`.
Clusters make_clusters(const Field::State& state, PointsView positions,
                       std::span<const double> log_densities, std::span<const std::uint32_t> chosen,
                       std::vector<std::int64_t> labels);

}  // namespace votefield
