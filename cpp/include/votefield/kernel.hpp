#pragma once

#include <string_view>

namespace votefield {

/// The density's profile at distance r, in bandwidths. Each is normalised in every dimension.
/// Those of finite support are zero from r = 1 on.
enum class Kernel {
  gaussian,      ///< exp(-r^2 / 2)
  epanechnikov,  ///< 1 - r^2; mean shift then has a flat window
  biweight,      ///< (1 - r^2)^2
  tophat,        ///< 1
  linear,        ///< 1 - r
  cosine,        ///< cos(pi r / 2)
  exponential,   ///< exp(-r)
};

Kernel kernel_named(std::string_view name);

}  // namespace votefield
