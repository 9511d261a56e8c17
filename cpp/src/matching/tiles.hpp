#pragma once

#include <functional>
#include <vector>

#include "matching/windows.hpp"

namespace votefield::matching {

/// Neighbouring windows that share their sums.
struct Tile {
  Box windows;
  Box pixels;  ///< in the first frame
  Box shifts;  ///< all that any of the windows tries
  /// Only for a single window.
  bool by_fourier;
};

/// Groups the windows into tiles, by what is cheapest and whatever the number of threads.
class Tiling {
 public:
  Tiling(const Windows& windows, Index channels);

  std::size_t tasks() const { return (cuts_[0].size() - 1) * (cuts_[1].size() - 1); }
  Box windows_of(std::size_t task) const;
  /// Leaves out windows that have no shift to try.
  void for_each_tile(const Box& group, const std::function<void(const Tile&)>& visit) const;

 private:
  void cut_axis(std::size_t axis, Index most, bool borders_apart);

  const Windows& windows_;
  Index channels_;
  std::array<bool, 2> shares_{};
  std::array<std::vector<Index>, 2> cuts_;
};

}  // namespace votefield::matching
