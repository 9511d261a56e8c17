#pragma once

#include "votefield/field.hpp"

namespace votefield {

using Axes = std::vector<std::vector<double>>;

/// The points' range, with room for the kernel.
Bounds default_bounds(const Field::State& state);

/// Checks density_grid's arguments, and lays out its nodes.
Axes make_axes(const Field::State& state, const std::vector<std::int64_t>& shape,
               const std::optional<Bounds>& given);

/// Writes the coordinates of the nodes [begin, end), in row-major order.
void write_nodes(const Axes& axes, std::size_t begin, std::size_t end, double* out);

Grid density_on(const Field& field, Axes axes);

}  // namespace votefield
