#include "structure/tensor_kernels.hpp"

#include "base/parallel.hpp"
#include "base/simd_exp.hpp"
#include "voting/tile_kernels.hpp"

// Lanes hold receivers and voters are broadcast. A template argument Dim of 0 means any dimension.

namespace votefield::VOTEFIELD_ISA {
namespace {

using std::size_t;
constexpr size_t kLanes = Floats::size, kColumn = Tile::kQueries, kStride = Tile::kBatchStride;

// Coordinates become bandwidths from the centre, as the sum of two floats. With one, the direction
// between close points would be lost, and close points cast the strongest votes.
VOTEFIELD_INLINE void split(const double* __restrict from, size_t count, double centre,
                            double scale, float* __restrict coarse, float* __restrict fine) {
  for (size_t i = 0; i < count; ++i) {
    const double exact = (from[i] - centre) * scale;
    coarse[i] = static_cast<float>(exact);
    fine[i] = static_cast<float>(exact - coarse[i]);
  }
}

// For each axis: coarse and fine parts, then the least and greatest of each vector, in its lane 0.
void place(const TensorBatch& batch, const double* coordinates) {
  const size_t padded = (batch.receiver_count + kLanes - 1) / kLanes * kLanes;
  for (size_t k = 0; k < batch.dim; ++k) {
    float* to = batch.receivers + 4 * k * kColumn;
    split(coordinates + k * kColumn, padded, batch.centre[k], batch.scale[k], to, to + kColumn);
    for (size_t first = 0; first < padded; first += kLanes) {
      to[2 * kColumn + first] = reduce_min(load(to + first));
      to[3 * kColumn + first] = reduce_max(load(to + first));
    }
  }
}

// Marks which of the 64 voters from `begin` on may reach the vector at `receivers`.
VOTEFIELD_INLINE std::uint64_t in_reach(const float* voters, size_t begin, size_t end,
                                        const float* receivers, size_t dim) {
  constexpr float kRoundedReach = TensorBatch::kReach + 0.5f;
  const size_t count = end - begin < 64 ? end - begin : 64;
  std::uint64_t marks = 0;
  for (size_t j = 0; j < count; j += kLanes) {
    Floats u(0);
    for (size_t k = 0; k < dim; ++k) {
      const Floats x = load(voters + 2 * k * kStride + begin + j);
      const Floats low(receivers[(4 * k + 2) * kColumn]), high(receivers[(4 * k + 3) * kColumn]);
      const Floats gap = max(max(low - x, x - high), Floats(0));
      u = fma(gap, gap, u);
    }
    marks |= (u < Floats(kRoundedReach)).mask() << j;
  }
  return marks & ~std::uint64_t{0} >> (64 - count);
}

// The fade keeps the votes continuous, so that rounding at the cutoff does not show.
VOTEFIELD_INLINE Floats decay(Floats u) {
  constexpr float kExponent = -0.72134752f;  // -1 / (2 ln 2)
  constexpr float kSlope = 1 / (TensorBatch::kReach - TensorBatch::kFade);
  const Floats fade = fnma(u, Floats(kSlope), Floats(kSlope * TensorBatch::kReach));
  const Floats weight = exp2_of<5, float>(u * kExponent) * max(min(fade, Floats(1)), Floats(0));
  return select(u > Floats(TensorBatch::kNearest), weight, Floats(0));
}

VOTEFIELD_INLINE void add_outer(Floats* sums, const Floats* vector, Floats weight, size_t dim) {
#pragma GCC unroll 4
  for (size_t a = 0; a < dim; ++a) {
    const Floats weighted = weight * vector[a];
#pragma GCC unroll 4
    for (size_t b = a; b < dim; ++b, ++sums) *sums = fma(weighted, vector[b], *sums);
  }
}

// The vote of votefield/structure.hpp. With f[i] the mirrored normals and c[i] their cosines to r,
// R P R is the sum of f[i] f[i]', and R P r that of c[i] f[i]. `inverse` is 1 / |gap|^2.
VOTEFIELD_INLINE void add_vote(Floats* sums, const float* normals, size_t rank, const Floats* gap,
                               Floats inverse, Floats weight, size_t dim, Floats* work) {
  Floats *projected = work, *shares = projected + dim, *mirrored = shares + dim;
  Floats squared_cosine(0);
#pragma GCC unroll 4
  for (size_t i = 0; i < rank; ++i, normals += 1 + dim) {
    const float saliency = normals[0], *normal = normals + 1;
    Floats along = gap[0] * normal[0];
#pragma GCC unroll 4
    for (size_t k = 1; k < dim; ++k) along = fma(gap[k], Floats(normal[k]), along);
    const Floats ratio = along * inverse, twice = ratio + ratio;
    squared_cosine = i ? fma(along, ratio, squared_cosine) : along * ratio;
#pragma GCC unroll 4
    for (size_t k = 0; k < dim; ++k) {
      const Floats f = mirrored[i * dim + k] = fnma(twice, gap[k], Floats(normal[k]));
      projected[k] = i ? fma(along, f, projected[k]) : along * f;
    }
    // For a stick, both corrections lie along its one normal.
    const Floats part = i ? Floats(saliency) * (1.0f / (i + 3)) : Floats(saliency);
    shares[i] = fnma(squared_cosine, part, Floats(saliency));
    if (i) add_outer(sums, projected, part * -2.0f * (weight * inverse), dim);
  }
  Floats share(0);
#pragma GCC unroll 4
  for (size_t j = 0; j < rank; ++j) {
    const size_t i = rank - 1 - j;
    share = j ? share + shares[i] : shares[i];
    add_outer(sums, mirrored + i * dim, weight * share, dim);
  }
}

template <size_t Dim, bool Balls>
void cast_at(const TensorBatch& batch, size_t first) {
  constexpr size_t kSlowDim = 16;
  const size_t dim = Dim ? Dim : batch.dim, channels = packed_size(dim) + Balls;
  const float *voters = batch.scratch, *receivers = batch.receivers + first;
  const double* values = batch.voters + dim * kStride;

  // In a known dimension these stay in registers.
  Floats few_sums[packed_size(Dim) + 1], few_gaps[Dim + 1], few_work[Dim * (Dim + 2) + 1];
  Floats* many = reinterpret_cast<Floats*>(batch.scratch + 2 * dim * kStride);
  Floats* sums = Dim ? few_sums : many;
  Floats* gap = Dim ? few_gaps : many + channels;
  Floats* work = Dim ? few_work : many + channels + dim;
  VOTEFIELD_UNROLL
  for (size_t c = 0; c < channels; ++c) sums[c] = Floats(0);

  for (size_t begin = 0; begin < batch.voter_count; begin += 64) {
    std::uint64_t marks = in_reach(voters, begin, batch.voter_count, receivers, dim);
    for (; marks; marks &= marks - 1) {
      const size_t j = begin + __builtin_ctzll(marks);
      Floats u(1e-30f);
#pragma GCC unroll 4
      for (size_t k = 0; k < dim; ++k) {
        const float *voter = voters + 2 * k * kStride + j, *at = receivers + 4 * k * kColumn;
        gap[k] = (load(at) - voter[0]) + (load(at + kColumn) - voter[kStride]);
        u = fma(gap[k], gap[k], u);
      }
      if (!Dim && none(u < Floats(TensorBatch::kReach))) continue;
      const Floats inverse = 1.0f / u, weight = decay(u);
      if constexpr (Balls) {
        const Floats vote = weight * static_cast<float>(values[j]);
        add_outer(sums, gap, vote * inverse, dim);
        sums[channels - 1] = fma(vote, u, sums[channels - 1]);
        continue;
      }
      const float* record = batch.records + static_cast<long>(values[j]) * batch.record_size;
      for (;; record += batch.record_size) {
        const auto vote = [&](size_t rank) __attribute__((always_inline)) {
          add_vote(sums, record + VoterRecord::kNormals, rank, gap, inverse, weight, dim, work);
        };
        const float rank = record[VoterRecord::kRank];
        if (!Dim) {
          vote(static_cast<size_t>(rank));
          if (dim > kSlowDim) checkpoint();
        } else if (rank == 1) {
          vote(1);
        } else if (rank == 2) {
          vote(2);
        } else if (Dim > 2) {
          vote(3);
        }
        if (record[VoterRecord::kMore] == 0) [[likely]] {
          break;
        }
      }
    }
  }

  VOTEFIELD_UNROLL
  for (size_t c = 0; c < channels; ++c) {
    float lanes[kLanes];
    store(lanes, sums[c]);
    double* to = batch.sums + c * kColumn + first;
    for (size_t i = 0; i < kLanes; ++i) to[i] += lanes[i];
  }
}

template <size_t Dim>
void cast_in(const TensorBatch& batch) {
  for (size_t first = 0; first < batch.receiver_count; first += kLanes) {
    batch.records ? cast_at<Dim, false>(batch, first) : cast_at<Dim, true>(batch, first);
  }
}

void cast(const TensorBatch& batch) {
  const size_t padded = (batch.voter_count + kLanes - 1) / kLanes * kLanes;
  for (size_t k = 0; k < batch.dim; ++k) {
    float* to = batch.scratch + 2 * k * kStride;
    split(batch.voters + k * kStride, padded, batch.centre[k], batch.scale[k], to, to + kStride);
  }
  batch.dim == 2 ? cast_in<2>(batch) : batch.dim == 3 ? cast_in<3>(batch) : cast_in<0>(batch);
}

}  // namespace

const TensorKernels tensor_kernels = {place, cast};

}  // namespace votefield::VOTEFIELD_ISA
