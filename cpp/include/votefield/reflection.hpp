#pragma once

#include "votefield/field.hpp"

namespace votefield {

/// A Field between mirrors: whatever part of a kernel crosses a wall is folded back, as often as it
/// takes. The density is zero beyond the walls, and integrates to 1 between them.
class ReflectedField {
 public:
  /// `walls` has one (low, high) an axis, infinite where there is no wall. The points that have
  /// weight must lie between them or on them. In up to three dimensions, Rule::plugin and
  /// Rule::likelihood allow for the walls.
  ReflectedField(PointsView points, Bounds walls, const FieldOptions& options = {});

  PointsView points() const { return open_.points(); }
  Points bandwidth() const { return open_.bandwidth(); }
  const Bounds& walls() const { return walls_; }
  /// The range of the points that have weight.
  const Bounds& extent() const { return extent_; }
  /// The field without walls, at half the rtol.
  const Field& open() const { return open_; }

 private:
  Field open_;
  Bounds walls_, extent_;
};

// These are as for a Field, with the same accuracy.

std::vector<double> density(const ReflectedField& field, PointsView queries);
std::vector<double> log_density(const ReflectedField& field, PointsView queries);
Points density_gradient(const ReflectedField& field, PointsView queries);
Points vote(const ReflectedField& field, PointsView values, PointsView queries);
Points sample(const ReflectedField& field, std::size_t count, std::uint64_t seed);

/// The default bounds end at the walls.
Grid density_grid(const ReflectedField& field, const std::vector<std::int64_t>& shape,
                  const std::optional<Bounds>& bounds = {});

}  // namespace votefield
