#pragma once

#include <functional>

#include "votefield/field.hpp"

namespace votefield {

using Axes = std::vector<std::vector<double>>;

/// The points' range, with room for the kernel.
Bounds default_bounds(const Field::State& state);

/// Checks density_grid's arguments, and lays out its nodes.
Axes make_axes(const Field::State& state, const std::vector<std::int64_t>& shape,
               const std::optional<Bounds>& given);

/// Calls `use(the first one's number, their coordinates)` for batches of nodes, in row-major order.
void visit_nodes(const Axes& axes, const std::function<void(std::size_t, PointsView)>& use);

Grid density_on(const Field& field, Axes axes);

}  // namespace votefield
