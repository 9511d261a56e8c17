#pragma once

// Lets tests overrule the cost model, and see that they did.

#include <atomic>
#include <cstddef>

namespace votefield {

enum class EngineChoice { cheapest, tiles, grid };

inline std::atomic<EngineChoice> engine_choice = EngineChoice::cheapest;

/// Queries that a grid has answered while it was forced.
inline std::atomic<std::size_t> grid_answers = 0;

inline void count_grid_answers(std::size_t count) {
  if (engine_choice == EngineChoice::grid) grid_answers += count;
}

}  // namespace votefield
