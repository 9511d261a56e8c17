#pragma once

#include <functional>
#include <span>
#include <vector>

#include "structure/tensor_tile.hpp"
#include "structure/tensor_voters.hpp"

namespace votefield {

/// Sums the votes at a tile of nearby receivers. Each thread needs its own.
class Collector {
 public:
  explicit Collector(const TensorVoters& voters);

  /// Where the receivers' coordinates go, before `collect`.
  double* coordinates(std::size_t axis) { return &coordinates_[axis * TensorTile::kSize]; }
  /// Sums the votes at the first `count` receivers, which must lie within kMaxWidth of each other.
  /// In a last pass, the sums come decomposed and with their dimensions.
  TensorTile& collect(std::size_t count);

  /// After ball votes, the sum of the weights, and of the weights times the squared distances.
  double weight(std::size_t i) const { return weights_[i]; }
  double spread(std::size_t i) const {
    return sums_.columns()[packed_size(sums_.dim()) * TensorTile::kSize + i];
  }

  /// In bandwidths along any axis. Two floats resolve 1e-14 of this.
  static constexpr double kMaxWidth = 1e4;

 private:
  bool reaches(std::size_t node) const;
  void cast_batch();
  void finish_balls();
  void classify();

  const Tree& tree_;
  TensorTile sums_, surroundings_;
  std::vector<double> coordinates_, low_, high_, centre_, selected_;
  Buffer<float> receivers_, scratch_;
  double weights_[TensorTile::kSize];
  Tile tile_{};
  TensorBatch batch_{};
};

using Slots = std::span<const std::uint32_t>;
/// Gets the votes at the receivers in some slots, as `collect` gives them.
using Receive = std::function<void(const Collector&, TensorTile&, Slots)>;

/// Collects the votes at the slots of `receivers`, in parallel: at all, or at those `wanted`.
void collect_at(const Tree& receivers, const TensorVoters& voters, const Receive& receive,
                std::span<const char> wanted = {});

}  // namespace votefield
