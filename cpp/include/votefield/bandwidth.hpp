#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "votefield/kernel.hpp"
#include "votefield/points.hpp"

namespace votefield {

enum class Rule { scott, silverman };

Rule rule_named(std::string_view name);

/// A rule, a number h (H = h^2 I), one such number an axis, or the matrix H.
using Bandwidth = std::variant<Rule, double, std::vector<double>, Points>;

/// One non-negative number a point, or nothing for equal weights. Only their ratios matter.
using Weights = std::optional<std::span<const double>>;

/// The matrix H of a normal-reference rule, from the weighted covariance and the effective sample
/// size, scaled so that every kernel has the Gaussian's variance. The points must span every axis.
Points select_bandwidth(PointsView points, Rule rule = Rule::scott,
                        Kernel kernel = Kernel::gaussian, Weights weights = {});

}  // namespace votefield
