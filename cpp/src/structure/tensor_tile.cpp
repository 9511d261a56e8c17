#include "structure/tensor_tile.hpp"

#include <cmath>

#include "base/parallel.hpp"
#include "base/require.hpp"

namespace votefield {

using std::size_t;

TensorTile::TensorTile(size_t dim)
    : dim_(dim),
      packed_((packed_size(dim) + 1) * kSize),
      values_(dim * kSize),
      vectors_(dim * dim * kSize),
      scratch_(2 * dim * dim * 8) {}

void TensorTile::clear(size_t count) {
  count_ = count;
  const size_t padded = ceil_div(count, Tile::kPadding) * Tile::kPadding;
  for (size_t c = 0; c <= packed_size(dim_); ++c) std::fill_n(&packed_[c * kSize], padded, 0.0);
}

void TensorTile::decompose() {
  spectrum_kernels().decompose(packed_.data(), dim_, count_,
                               {values_.data(), vectors_.data(), scratch_.data()});
}

template <size_t Dim, class Real>
void TensorTile::write_in(std::span<const std::uint32_t> from, const std::uint32_t* rows,
                          BasicStructure<Real>& out) const {
  const size_t dim = Dim ? Dim : dim_;
  for (const size_t i : from) {
    const size_t row = *rows++;
    for (size_t a = 0; a < dim; ++a) {
      const size_t at = row * dim + a;
      const double gap = value(i, a) - (a + 1 < dim ? value(i, a + 1) : 0);
      out.saliency[at] = static_cast<Real>((gap + std::abs(gap)) / 2);
      for (size_t b = 0; b < dim; ++b) {
        out.tensors[at * dim + b] = static_cast<Real>(packed_[packed_index(a, b, dim) * kSize + i]);
        out.directions[at * dim + b] = static_cast<Real>(vectors_[(a * dim + b) * kSize + i]);
      }
    }
    out.dimension[row] = dimension[i];
  }
}

template <class Real>
void TensorTile::write(std::span<const std::uint32_t> from, const std::uint32_t* rows,
                       BasicStructure<Real>& out) const {
  if (dim_ == 2) return write_in<2>(from, rows, out);
  if (dim_ == 3) return write_in<3>(from, rows, out);
  write_in<0>(from, rows, out);
}

void require_room(size_t rows, size_t dim, size_t real_bytes, const char* argument) {
  const double bytes = static_cast<double>(rows) * ((2 * dim + 1) * dim * real_bytes + 4);
  require(bytes <= physical_memory(), argument, " needs ", rows, " tensors in ", dim,
          " dimensions, which take ", bytes / 1e9, " GB: more than this machine's memory.");
}

template <class Real>
BasicStructure<Real> empty_structure(size_t rows, size_t dim) {
  // Zeroing is serial, so the two large arrays are made side by side.
  BasicStructure<Real> result{dim, {}, {}, {}, {}};
  const auto make = [&](size_t part) {
    if (part == 0) result.tensors = result_vector<Real>(rows * dim * dim);
    if (part == 1) result.directions = result_vector<Real>(rows * dim * dim);
    if (part == 2) result.saliency = result_vector<Real>(rows * dim);
    if (part == 3) result.dimension = result_vector<std::int32_t>(rows);
  };
  constexpr size_t kEntriesWorthThreads = 1 << 16;
  parallel_ranges(4, rows * dim * dim < kEntriesWorthThreads ? 4 : 1,
                  [&](size_t begin, size_t end) {
                    for (size_t part = begin; part < end; ++part) make(part);
                  });
  return result;
}

template void TensorTile::write(std::span<const std::uint32_t>, const std::uint32_t*,
                                BasicStructure<float>&) const;
template void TensorTile::write(std::span<const std::uint32_t>, const std::uint32_t*,
                                BasicStructure<double>&) const;
template BasicStructure<float> empty_structure(size_t, size_t);
template BasicStructure<double> empty_structure(size_t, size_t);

}  // namespace votefield
