#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "regions/links.hpp"

namespace votefield {

struct Labelling {
  std::vector<std::int32_t> labels;  ///< in the order of first pixels; -1 for absent ones
  std::size_t count = 0;
};

/// Visits the links by rising level, and joins their two sides if the level is below `join_level`
/// or either side has under `min_size` pixels. `present` is zero for pixels that get no label.
Labelling connected_regions(const Links& links, const std::uint8_t* present,
                            std::uint8_t join_level, std::size_t min_size);

}  // namespace votefield
