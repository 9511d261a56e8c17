#pragma once

#include <vector>

#include "votefield/bandwidth.hpp"
#include "voting/weighted_points.hpp"

namespace votefield {

/// The coordinates that sums are made in: a difference along axis k, times scale()[k], is in
/// bandwidths. For a diagonal H they are the caller's own, less a large offset that subtracts
/// exactly, so that differences are exact. For any other H = L L^T they are sheared: inverse(L) (x
/// - centre).
class Frame {
 public:
  Frame(const WeightedPoints& points, const Bandwidth& bandwidth, Kernel kernel);

  std::size_t dim() const { return scale_.size(); }
  const std::vector<double>& scale() const { return scale_; }
  bool sheared() const { return !factor_.empty(); }
  /// Whether they differ from the caller's at all.
  bool moved() const { return !centre_.empty(); }

  /// H.
  Points matrix() const;
  /// The square root of H's diagonal entry.
  double width(std::size_t axis) const;
  /// L by rows, if sheared.
  const std::vector<double>& factor() const { return factor_; }
  /// ln det L.
  double log_determinant() const { return log_determinant_; }

  /// Checks the argument `name` and gives it in this frame, borrowed if nothing changes.
  Cloud adopt(PointsView rows, const char* name) const;
  void enter(PointsView rows, double* out) const;
  /// The change in the last coordinate per unit of the caller's last coordinate.
  double last_axis_slope() const { return sheared() ? inverse_.back() : 1; }

  // These turn rows into the caller's coordinates, in place.
  void restore_positions(Points& positions) const;
  /// Steps measured in bandwidths.
  void restore_steps(Points& steps) const;
  /// Gradients per bandwidth.
  void restore_gradients(Points& gradients) const;

 private:
  void set_widths(std::vector<double> widths);
  void set_matrix(Points matrix, PointsView rows);
  void set_factor(const Points& lower, PointsView rows);
  void shear(std::vector<double> lower, PointsView rows);
  void remove_offset(PointsView rows);

  std::vector<double> widths_, scale_;
  double log_determinant_ = 0;
  Points matrix_;
  std::vector<double> factor_, inverse_, centre_;
};

}  // namespace votefield
