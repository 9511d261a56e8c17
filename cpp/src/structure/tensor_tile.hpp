#pragma once

#include <algorithm>
#include <span>

#include "base/memory.hpp"
#include "structure/tensor_kernels.hpp"
#include "votefield/structure.hpp"
#include "voting/tile_kernels.hpp"

namespace votefield {

/// Up to kSize symmetric matrices and their eigensystems.
class TensorTile {
 public:
  static constexpr std::size_t kSize = Tile::kQueries;

  explicit TensorTile(std::size_t dim);

  std::size_t dim() const { return dim_; }
  std::size_t count() const { return count_; }
  /// Starts again with `count` zero matrices.
  void clear(std::size_t count);
  /// The packed matrices, and one spare column after them.
  double* columns() const { return packed_.data(); }
  double& entry(std::size_t i, std::size_t a, std::size_t b) const {
    return packed_[packed_index(a, b, dim_) * kSize + i];
  }

  void decompose();
  double value(std::size_t i, std::size_t k) const { return values_[k * kSize + i]; }
  double direction(std::size_t i, std::size_t k, std::size_t axis) const {
    return vectors_[(k * dim_ + axis) * kSize + i];
  }
  /// How many eigenvalues follow the first that is under `drop` times the one before it.
  std::int32_t count_after_drop(std::size_t i, double drop) const {
    std::size_t count = 0;
    for (std::size_t k = dim_ - 1; k > 0; --k)
      count = value(i, k) < drop * value(i, k - 1) ? dim_ - k : count;
    return static_cast<std::int32_t>(count);
  }
  /// For the owner to fill in before `write`.
  std::int32_t dimension[kSize];

  /// Writes matrix `from[j]`, decomposed, to row `rows[j]`.
  template <class Real>
  void write(std::span<const std::uint32_t> from, const std::uint32_t* rows,
             BasicStructure<Real>& out) const;

 private:
  static std::size_t packed_index(std::size_t a, std::size_t b, std::size_t dim) {
    const std::size_t row = std::min(a, b);
    return row * dim - packed_size(row) + std::max(a, b);
  }
  template <std::size_t Dim, class Real>
  void write_in(std::span<const std::uint32_t> from, const std::uint32_t* rows,
                BasicStructure<Real>& out) const;

  std::size_t dim_, count_ = 0;
  Buffer<double> packed_, values_, vectors_, scratch_;
};

/// Refuses a result that cannot fit in memory, in the name of `argument`.
void require_room(std::size_t rows, std::size_t dim, std::size_t real_bytes, const char* argument);

template <class Real>
BasicStructure<Real> empty_structure(std::size_t rows, std::size_t dim);

}  // namespace votefield
