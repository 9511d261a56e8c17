#pragma once

#include <span>

#include "modes/principal_axes.hpp"
#include "modes/survey.hpp"

namespace votefield {

/// A survey seen along its leading principal axes. Noise in many dimensions leaves every point
/// alone until the kernel is so wide that it fills the valleys; along these axes they show.
class Projection {
 public:
  /// Borrows the survey.
  explicit Projection(const Survey& survey);

  /// How many axes stand out from the rest; k clusters make up to k - 1. Zero if there is no
  /// projection, as in few dimensions.
  std::size_t leading() const { return leading_; }

  /// The survey's points, along the leading axes but at least two.
  Points points() const;

  /// The Gaussian H, in the caller's coordinates, that has these widths along the axes of points()
  /// and is too wide across them to tell any points apart.
  Points bandwidth(std::span<const double> widths) const;

 private:
  const Survey& survey_;
  PrincipalAxes axes_;
  std::size_t leading_ = 0, dim_ = 0;
};

}  // namespace votefield
