#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "votefield/kernel.hpp"
#include "votefield/points.hpp"

namespace votefield {

/// Each gives a multiple of the points' covariance. The last two choose it from the data's detail.
/// They leave out far outliers and repeated rows, and stay above half the step of rounded values.
enum class Rule {
  scott,
  silverman,
  plugin,      ///< Sheather and Jones's solve-the-equation rule, in any dimension
  likelihood,  ///< the greatest leave-one-out likelihood
};

Rule rule_named(std::string_view name);

/// The lower triangular L of H = L L^T. It keeps digits that a nearly singular H has lost.
struct CholeskyFactor {
  Points lower;
};

/// A rule, a number h (H = h^2 I), one such number an axis, the matrix H, or its factor.
using Bandwidth = std::variant<Rule, double, std::vector<double>, Points, CholeskyFactor>;

/// One non-negative number a point, or nothing for equal weights. Only their ratios matter.
using Weights = std::optional<std::span<const double>>;

/// The matrix H that a rule chooses for the Gaussian, scaled so that `kernel` has the same
/// variance. The points must span every axis.
Points select_bandwidth(PointsView points, Rule rule = Rule::scott,
                        Kernel kernel = Kernel::gaussian, Weights weights = {});

}  // namespace votefield
