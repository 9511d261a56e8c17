#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "voting/tree.hpp"

// Ways to split a tree node. Each gives every point a key of `bits` bits, the first split highest.

namespace votefield {

using SplitKey = std::uint16_t;

/// Many midpoint splits at once, each along the axis that is then widest. For few dimensions.
class MortonKeys {
 public:
  MortonKeys(Strided points, const Box& box, std::span<const double> scale,
             std::size_t wanted_bits);
  void fill(std::size_t begin, std::size_t end, SplitKey* keys) const;

  std::size_t bits = 0;

 private:
  static constexpr std::size_t kMaxBits = 11;
  struct Axis {
    std::size_t index;
    double origin, cells_per_unit;
    std::array<SplitKey, (1 << kMaxBits) + 1> key_of_cell;
  };
  Strided points_;
  std::array<Axis, Tree::kFewDimensions> axes_;
  std::size_t used_ = 0;
};

/// One split, between the two means of a sample. In many dimensions a cut along an axis goes
/// through most clusters, and leaves that mix clusters cannot be pruned.
class TwoMeansKeys {
 public:
  TwoMeansKeys(Strided points, std::size_t count, std::span<const double> scale);
  void fill(std::size_t begin, std::size_t end, SplitKey* keys) const;

  std::size_t bits = 1;

 private:
  Strided points_;
  std::vector<double> origin_, normal_;
  double threshold_;
};

}  // namespace votefield
