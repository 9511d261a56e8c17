#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace votefield {

/// A way to get Gaussian votes from a grid: spread with B-splines, filter with the Gaussian less
/// the blur of two splines, and gather with the splines again.
///
/// Along one axis, the vote (and, if asked for, its slope) at any distance r then errs by at most
/// `relative * exp(-r^2 / 2) + absolute`, counting voters beyond `radius` as left out.
struct Stencil {
  static constexpr int kOrders[] = {6, 8, 12};

  int order;
  double cells_per_bandwidth;
  double radius;
  double relative, absolute;

  /// The filter at 0, 1, 2, ... cells.
  std::vector<double> taps() const;
};

/// The coarsest stencil of this order whose errors are within those given, if there is one.
std::optional<Stencil> find_stencil(int order, bool slopes, double relative, double absolute);

/// A B-spline's weights for a point at t + 1/2 within its cell: the weight of cell j, or its n-th
/// derivative in t, is the sum over p of `coefficients[n][p][j] * t^p`.
struct SplinePieces {
  static constexpr std::size_t kWidth = 16;
  alignas(64) double coefficients[3][kWidth][kWidth];
};

const SplinePieces& spline_pieces(int order);

}  // namespace votefield
