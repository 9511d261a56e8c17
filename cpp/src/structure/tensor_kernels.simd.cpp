#include "structure/tensor_kernels.hpp"

#include "base/parallel.hpp"
#include "base/simd_exp.hpp"
#include "voting/tile_kernels.hpp"

// Lanes hold receivers and voters are broadcast. A template argument Dim of 0 means any dimension.

#define UNROLL_AXES _Pragma("GCC unroll 5")

namespace votefield::VOTEFIELD_ISA {
namespace {

using std::size_t;
constexpr size_t kLanes = Floats::size, kColumn = Tile::kQueries, kStride = Tile::kBatchStride;
constexpr size_t kGroup = 4;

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

// Lists the voters that may reach the vector at `receivers`, and repeats the last kGroup times.
VOTEFIELD_INLINE size_t list_in_reach(const float* voters, size_t count, const float* receivers,
                                      size_t dim, float reach, std::uint32_t* list) {
  const Floats rounded_reach(reach + 0.05f);  // only the coarse parts are compared
  size_t length = 0;
  for (size_t first = 0; first < count; first += kLanes) {
    Floats u(0);
    UNROLL_AXES
    for (size_t k = 0; k < dim; ++k) {
      const Floats x = load(voters + 2 * k * kStride + first);
      const Floats low(receivers[(4 * k + 2) * kColumn]), high(receivers[(4 * k + 3) * kColumn]);
      const Floats gap = max(max(low - x, x - high), Floats(0));
      u = fma(gap, gap, u);
    }
    const std::uint32_t real = count - first < kLanes ? (1u << (count - first)) - 1 : ~0u;
    const auto marks = static_cast<std::uint32_t>((u < rounded_reach).mask()) & real;
#ifdef __AVX512F__
    const auto numbers = lane_numbers<std::uint32_t>() + static_cast<std::uint32_t>(first);
    _mm512_storeu_si512(list + length, _mm512_maskz_compress_epi32(marks, numbers));
    length += __builtin_popcount(marks);
#else
    for (size_t lane = 0; lane < kLanes; length += marks >> lane++ & 1) list[length] = first + lane;
#endif
  }
  for (size_t i = 0; length > 0 && i < kGroup; ++i) list[length + i] = list[length - 1];
  return length;
}

VOTEFIELD_INLINE Floats decay(Floats u, Reach reach) {
  constexpr float kExponent = -0.72134752f;  // -1 / (2 ln 2)
  constexpr float kSamePlace = 1e-18f;
  const float slope = 1 / (reach.none - reach.whole);
  const Floats fade =
      max(min(fnma(u, Floats(slope), Floats(slope * reach.none)), Floats(1)), Floats(0));
  return select(u > Floats(kSamePlace), exp2_of<5, float>(u * kExponent) * fade, Floats(0));
}

VOTEFIELD_INLINE void add_outer(Floats* sums, const Floats* vector, Floats weight, size_t dim) {
  UNROLL_AXES
  for (size_t a = 0; a < dim; ++a) {
    const Floats weighted = weight * vector[a];
    UNROLL_AXES
    for (size_t b = a; b < dim; ++b, ++sums) *sums = fma(weighted, vector[b], *sums);
  }
}

// The vote of votefield/structure.hpp. With f[i] the mirrored normals and c[i] their cosines to r,
// R P R is the sum of f[i] f[i]', and R P r that of c[i] f[i]. `inverse` is 1 / |gap|^2.
VOTEFIELD_INLINE void add_vote(Floats* sums, const float* normals, size_t rank, const Floats* gap,
                               Floats inverse, Floats weight, size_t dim, Floats* work) {
  Floats *projected = work, *shares = projected + dim, *mirrored = shares + dim;
  Floats squared_cosine(0);
  UNROLL_AXES
  for (size_t i = 0; i < rank; ++i, normals += 1 + dim) {
    const float saliency = normals[0], *normal = normals + 1;
    Floats along = gap[0] * normal[0];
    UNROLL_AXES
    for (size_t k = 1; k < dim; ++k) along = fma(gap[k], Floats(normal[k]), along);
    const Floats ratio = along * inverse, twice = ratio + ratio;
    squared_cosine = i ? fma(along, ratio, squared_cosine) : along * ratio;
    UNROLL_AXES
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
  UNROLL_AXES
  for (size_t j = 0; j < rank; ++j) {
    const size_t i = rank - 1 - j;
    share = j ? share + shares[i] : shares[i];
    add_outer(sums, mirrored + i * dim, weight * share, dim);
  }
}

// For each of kGroup voters, gives the gap's `dim` entries and its squared length, dim + 2 apart.
VOTEFIELD_INLINE void measure(const float* voters, const std::uint32_t* list, const Floats* at,
                              size_t dim, Floats* out) {
  Floats u[kGroup];
  VOTEFIELD_UNROLL
  for (Floats& sum : u) sum = Floats(1e-30f);
  UNROLL_AXES
  for (size_t k = 0; k < dim; ++k) {
    VOTEFIELD_UNROLL
    for (size_t j = 0; j < kGroup; ++j) {
      const float* voter = voters + 2 * k * kStride + list[j];
      const Floats gap = (at[2 * k] - voter[0]) + (at[2 * k + 1] - voter[kStride]);
      out[j * (dim + 2) + k] = gap;
      u[j] = fma(gap, gap, u[j]);
    }
  }
  VOTEFIELD_UNROLL
  for (size_t j = 0; j < kGroup; ++j) out[j * (dim + 2) + dim] = u[j];
}

VOTEFIELD_INLINE void add_to_columns(double* columns, const Floats* sums, size_t count) {
  VOTEFIELD_UNROLL
  for (size_t c = 0; c < count; ++c) {
    float lanes[kLanes];
    store(lanes, sums[c]);
    for (size_t i = 0; i < kLanes; ++i) columns[c * kColumn + i] += lanes[i];
  }
}

template <size_t Dim, bool Balls>
void cast_at(const TensorBatch& batch, size_t first) {
  constexpr size_t kChunk = TensorBatch::kChunk;
  const size_t dim = Dim ? Dim : batch.dim, channels = packed_size(dim) + Balls;
  const float *voters = batch.scratch, *receivers = batch.receivers + first;
  const Reach reach = batch.reach;
  const double* values = batch.voters + dim * kStride;
  std::uint32_t list[Tile::kBatch + kLanes + kGroup];
  const size_t count = list_in_reach(voters, batch.voter_count, receivers, dim, reach.none, list);
  if (count == 0) return;

  // In a known dimension these stay in registers.
  Floats few_sums[packed_size(Dim) + 1], few_at[2 * Dim + 1], few_work[Dim * (Dim + 2) + 1];
  Floats few_around[packed_size(Dim) + 1];
  Floats* measured = reinterpret_cast<Floats*>(batch.scratch + 2 * dim * kStride);
  Floats* many = measured + kChunk * (dim + 2);
  Floats* sums = Dim ? few_sums : many;
  Floats* around = Dim ? few_around : sums + channels;
  Floats* at = Dim ? few_at : around + channels;
  Floats* work = Dim ? few_work : at + 2 * dim;
  VOTEFIELD_UNROLL
  for (size_t c = 0; c < channels; ++c) sums[c] = around[c] = Floats(0);
  UNROLL_AXES
  for (size_t k = 0; k < dim; ++k) {
    at[2 * k] = load(receivers + 4 * k * kColumn);
    at[2 * k + 1] = load(receivers + (4 * k + 1) * kColumn);
  }

  // A pair's work is one long chain. Cut into three loops, many pairs are under way at once.
  for (size_t begin = 0; begin < count; begin += kChunk) {
    const size_t size = count - begin < kChunk ? count - begin : kChunk;
    for (size_t i = 0; i < size; i += kGroup) {
      measure(voters, list + begin + i, at, dim, measured + i * (dim + 2));
    }
    for (size_t i = 0; i < size; ++i) {
      Floats* pair = measured + i * (dim + 2);
      const Floats u = pair[dim];
      pair[dim + 1] = decay(u, reach);
      if (Balls) {
        pair[dim + 1] *= static_cast<float>(values[list[begin + i]]);
        sums[channels - 1] = fma(pair[dim + 1], u, sums[channels - 1]);
      }
      pair[dim] = 1.0f / u;
    }
    for (size_t i = 0; i < size; ++i) {
      const Floats *gap = measured + i * (dim + 2), inverse = gap[dim], weight = gap[dim + 1];
      if (!Dim && all(weight == Floats(0))) continue;
      if (Balls) {
        add_outer(sums, gap, weight * inverse, dim);
        continue;
      }
      const auto index = static_cast<long>(values[list[begin + i]]);
      if (batch.own_tensors) {
        const float* own = batch.own_tensors + index * channels;
        VOTEFIELD_UNROLL
        for (size_t c = 0; c < channels; ++c) around[c] = fma(weight, Floats(own[c]), around[c]);
      }
      const float* record = batch.records + index * batch.record_size;
      for (;; record += batch.record_size) {
        const auto vote = [&](size_t rank) __attribute__((always_inline)) {
          add_vote(sums, record + VoterRecord::kNormals, rank, gap, inverse, weight, dim, work);
        };
        const auto rank = static_cast<size_t>(static_cast<int>(record[VoterRecord::kRank]));
        if (rank == 1) {
          vote(1);
        } else if (Dim > 2 && rank == Dim - 1) {
          vote(Dim - 1);
        } else {
          vote(Dim && rank > Dim ? Dim : rank);
        }
        if (dim > kSlowDim) checkpoint();
        if (record[VoterRecord::kMore] == 0) [[likely]] {
          break;
        }
      }
    }
  }

  add_to_columns(batch.sums + first, sums, channels);
  if (!Balls && batch.own_tensors) add_to_columns(batch.surroundings + first, around, channels);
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
  constexpr void (*kByDim[])(const TensorBatch&) = {cast_in<0>, cast_in<0>, cast_in<2>,
                                                    cast_in<3>, cast_in<4>, cast_in<5>};
  kByDim[batch.dim <= 5 ? batch.dim : 0](batch);
}

}  // namespace

const TensorKernels tensor_kernels = {place, cast};

}  // namespace votefield::VOTEFIELD_ISA
