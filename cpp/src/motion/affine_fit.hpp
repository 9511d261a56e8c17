#pragma once

#include <Eigen/Dense>

namespace votefield::flow {

/// The weighted sums from which least squares gives a region's affine motion.
class AffineFit {
 public:
  /// One column for vx and one for vy, over (1, x, y).
  using Model = Eigen::Matrix<double, 3, 2>;

  void add(double x, double y, double vx, double vy, double weight) {
    const Eigen::Vector3d place(1, x, y);
    const Eigen::Vector2d velocity(vx, vy);
    places_ += weight * place * place.transpose();
    velocities_ += weight * place * velocity.transpose();
    squares_ += weight * velocity.squaredNorm();
  }

  AffineFit operator+(AffineFit other) const {
    other.places_ += places_;
    other.velocities_ += velocities_;
    other.squares_ += squares_;
    return other;
  }

  double weight() const { return places_(0, 0); }

  Model model() const {
    // As if each pixel had some width, so that a line of them has no slope across it.
    constexpr double kWidthSquared = 0.01;
    const Eigen::Vector2d centre = places_.block<2, 1>(1, 0) / weight();
    const Eigen::Matrix2d spread = places_.block<2, 2>(1, 1) -
                                   weight() * centre * centre.transpose() +
                                   weight() * kWidthSquared * Eigen::Matrix2d::Identity();
    Model model;
    model.bottomRows<2>() =
        spread.inverse() * (velocities_.bottomRows<2>() - centre * velocities_.row(0));
    model.row(0) = velocities_.row(0) / weight() - centre.transpose() * model.bottomRows<2>();
    return model;
  }

  /// The weighted sum of squared errors.
  double error_of(const Model& model) const {
    return squares_ + model.cwiseProduct(places_ * model - 2 * velocities_).sum();
  }
  double error() const { return error_of(model()); }

 private:
  Eigen::Matrix3d places_ = Eigen::Matrix3d::Zero();
  Model velocities_ = Model::Zero();
  double squares_ = 0;
};

}  // namespace votefield::flow
