#pragma once

#include <span>

#include "modes/ladder.hpp"

namespace votefield {

/// Whether some rung has a valley that chance would not have made in a single cluster.
bool has_significant_valley(const Survey& survey, std::span<const Rung> rungs);

}  // namespace votefield
