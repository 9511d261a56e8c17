#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

namespace votefield {

/// Disjoint sets of the numbers below `size`. The caller chooses which root survives a join.
class UnionFind {
 public:
  explicit UnionFind(std::size_t size) : parent_(size) {
    std::iota(parent_.begin(), parent_.end(), 0u);
  }

  std::uint32_t find(std::uint32_t item) {
    while (parent_[item] != item) item = parent_[item] = parent_[parent_[item]];
    return item;
  }

  /// Joins the set whose root is `root` to the set of `item`.
  void attach(std::uint32_t root, std::uint32_t item) { parent_[root] = item; }

 private:
  std::vector<std::uint32_t> parent_;
};

}  // namespace votefield
