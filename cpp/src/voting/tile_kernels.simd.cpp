#include "voting/tile_kernels.hpp"

#include "voting/simd_profiles.hpp"

// Lanes hold queries and voters are broadcast, so the inner loop has no horizontal operations.

namespace votefield::VOTEFIELD_ISA {
namespace {

using std::size_t;
using Sums = Tile::Sums;
constexpr size_t kStride = Tile::kBatchStride;
constexpr size_t kLanes = Doubles::size;

// Products work on coordinates times this, so that the exponent comes out in base 2.
constexpr double kSqrtLog2e = 1.2011224087864498;

// The batch and one vector of queries, in the form that the inner loop reads.
template <class T>
struct Operands {
  T* voters;  // coordinates, then the term that each adds to u or to the exponent
  T* values;
  Vec<T>* queries;  // likewise
  Vec<T>* sums;
  Vec<T>* votes_back;
  size_t count;
};

template <class T, bool Products>
Operands<T> prepare_batch(Tile& tile, size_t channels) {
  const size_t dim = tile.dim, waiting = tile.waiting;
  Operands<T> operands;
  operands.count = (waiting + kBlock - 1) / kBlock * kBlock;
  operands.queries = reinterpret_cast<Vec<T>*>(tile.scratch);
  operands.sums = operands.queries + dim + 1;
  operands.votes_back = operands.sums + channels;
  operands.voters = reinterpret_cast<T*>(operands.votes_back + kStride);
  operands.values = operands.voters + (dim + 1) * kStride;

  // Padding repeats the first voter, without weight.
  const size_t padded = (waiting + 15) / 16 * 16;
  T* __restrict own_terms = operands.voters + dim * kStride;
  for (size_t j = 0; j < padded; ++j) own_terms[j] = 0;
  for (size_t k = 0; k < dim; ++k) {
    double* __restrict from = tile.batch + k * kStride;
    T* __restrict to = operands.voters + k * kStride;
    const double centre = tile.stand_ins ? 0 : tile.centre[k], scale = tile.scale[k] * kSqrtLog2e;
    for (size_t j = waiting; j < padded; ++j) from[j] = from[0];
    for (size_t j = 0; j < padded; ++j) {
      to[j] = static_cast<T>(Products ? (from[j] - centre) * scale : from[j] - centre);
      if (Products) own_terms[j] -= T(0.5) * to[j] * to[j];
    }
  }
  for (size_t c = 0; c < tile.values; ++c) {
    double* __restrict from = tile.batch + (dim + c) * kStride;
    T* __restrict to = operands.values + c * kStride;
    for (size_t j = waiting; j < padded; ++j) from[j] = 0;
    for (size_t j = 0; j < padded; ++j) to[j] = static_cast<T>(from[j]);
  }
  const double* spreads = tile.batch + (dim + tile.values) * kStride;
  for (size_t j = 0; tile.stand_ins && j < waiting; ++j) own_terms[j] = static_cast<T>(spreads[j]);
  return operands;
}

template <class T>
VOTEFIELD_INLINE Vec<T> load_as(const double* from, double centre = 0, double scale = 1) {
  T lanes[Vec<T>::size];
  for (size_t i = 0; i < Vec<T>::size; ++i) lanes[i] = static_cast<T>((from[i] - centre) * scale);
  return load(lanes);
}

template <class T>
VOTEFIELD_INLINE void add_to(double* __restrict to, Vec<T> values, double factor) {
  T lanes[Vec<T>::size];
  store(lanes, values);
  for (size_t i = 0; i < Vec<T>::size; ++i) to[i] += lanes[i] * factor;
}

// The sum of votes[j] * factor(j), in two chains.
template <class T, class Factor>
VOTEFIELD_INLINE Vec<T> weigh(Vec<T> sum, const Vec<T> (&votes)[kBlock], const Factor& factor) {
  Vec<T> other = votes[0] * factor(0);
  sum = fma(votes[1], factor(1), sum);
  VOTEFIELD_UNROLL
  for (size_t j = 2; j < kBlock; j += 2) {
    other = fma(votes[j], factor(j), other);
    sum = fma(votes[j + 1], factor(j + 1), sum);
  }
  return sum + other;
}

// The profile between one vector of queries and the block of voters that starts at `voters`.
template <class T, bool Products, bool Slope>
VOTEFIELD_INLINE void vote_block(const Tile& tile, size_t dim, const Vec<T>* queries,
                                 const T* voters, Vec<T> (&votes)[kBlock]) {
  VOTEFIELD_UNROLL
  for (size_t j = 0; j < kBlock; ++j) {
    const Vec<T> own(voters[dim * kStride + j]);
    votes[j] = Products ? own + queries[dim] : own;
  }
  size_t k = 0;
  do {
    const Vec<T> query = queries[k], scale(static_cast<T>(tile.scale[k]));
    VOTEFIELD_UNROLL
    for (size_t j = 0; j < kBlock; ++j) {
      const Vec<T> voter(voters[k * kStride + j]), gap = (voter - query) * scale;
      votes[j] = Products ? fma(voter, query, votes[j]) : fma(gap, gap, votes[j]);
    }
  } while (++k < dim);
  if constexpr (Products) {
    apply_exp2<T>(votes, tile.degree);
  } else {
    apply_profile<Slope>(votes, tile);
  }
}

template <class T>
void cast_votes_back(const Tile& tile, const Operands<T>& operands) {
  const double* slots = tile.batch + (tile.dim + tile.values) * kStride;
  // Not xsimd::haddp: for AVX-512 floats, version 14.1 returns its lanes out of order.
  for (size_t j = 0; j < tile.waiting; ++j) {
    tile.ballots[static_cast<std::int64_t>(slots[j])] +=
        static_cast<std::int64_t>(reduce_add(operands.votes_back[j]) * tile.ballots_per_weight);
  }
}

template <class T, bool Products, Sums Wanted>
void sum_batch(Tile& shared) {
  using V = Vec<T>;
  constexpr bool kSlopes = Wanted == Sums::slopes || Wanted == Sums::sized_slopes;
  constexpr bool kSizes = Wanted == Sums::sized_slopes, kMutual = Wanted == Sums::mutual;
  const Tile tile = shared;  // a copy, so that stores to the sums cannot alias it
  const size_t dim = tile.dim, channels = kSlopes ? 1 + dim * (kSizes ? 2 : 1) : tile.values;
  const Operands<T> operands = prepare_batch<T, Products>(shared, channels);
  V *queries = operands.queries, *sums = operands.sums;
  for (size_t j = 0; kMutual && j < operands.count; ++j) {
    operands.votes_back[j] = V(0);
  }

  for (size_t first = 0; first < tile.count; first += V::size) {
    queries[dim] = V(0);
    for (size_t k = 0; k < dim; ++k) {
      queries[k] = load_as<T>(tile.queries + k * Tile::kQueries + first, tile.centre[k],
                              Products ? tile.scale[k] * kSqrtLog2e : 1);
      if (Products) queries[dim] -= T(0.5) * queries[k] * queries[k];
    }
    const V query_weights = kMutual ? load_as<T>(tile.query_weights + first) : V(0);
    for (size_t c = 1; c < channels; ++c) sums[c] = V(0);
    V first_sum(0);

    for (size_t at = 0; at < operands.count; at += kBlock) {
      const T *voters = operands.voters + at, *values = operands.values + at;
      V votes[kBlock];
      vote_block<T, Products, kSlopes>(tile, dim, queries, voters, votes);
      if constexpr (!kSlopes) {
        first_sum += weigh<T>(V(0), votes, [&](size_t j) { return V(values[j]); });
        for (size_t c = 1; !kMutual && c < channels; ++c) {
          sums[c] = weigh<T>(sums[c], votes, [&](size_t j) { return V(values[c * kStride + j]); });
        }
        VOTEFIELD_UNROLL
        for (size_t j = 0; j < kBlock; ++j) {
          V& back = operands.votes_back[at + j];
          if (kMutual) back = fma(votes[j], query_weights, back);
        }
        continue;
      }
      VOTEFIELD_UNROLL
      for (size_t j = 0; j < kBlock; ++j) votes[j] *= V(values[j]);
      first_sum += weigh<T>(V(0), votes, [](size_t) { return V(1); });
      for (size_t k = 0; k < dim; ++k) {
        const V query = queries[k];
        const auto gap = [&](size_t j) {
          const V voter(voters[k * kStride + j]);
          return Products ? voter : voter - query;
        };
        sums[1 + k] = weigh<T>(sums[1 + k], votes, gap);
        if (!kSizes) continue;
        V& size = sums[1 + dim + k];
        size = weigh<T>(size, votes, [&](size_t j) { return abs(gap(j)); });
      }
    }

    sums[0] = first_sum;
    for (size_t c = 0; c < channels; ++c) {
      double factor = 1;
      if (kSlopes && c > 0) {
        const size_t k = c > dim ? c - 1 - dim : c - 1;
        if (Products) sums[c] -= first_sum * queries[k];
        factor = Products ? 1 / kSqrtLog2e : tile.scale[k];
      }
      add_to<T>(tile.sums + c * Tile::kQueries + first, sums[c], factor);
    }
  }
  if (kMutual) cast_votes_back(tile, operands);
}

template <class T, bool Products>
void sum_batch(Tile& tile) {
  switch (tile.sums_wanted) {
    case Sums::values:
      return sum_batch<T, Products, Sums::values>(tile);
    case Sums::mutual:
      return sum_batch<T, Products, Sums::mutual>(tile);
    case Sums::slopes:
      return sum_batch<T, Products, Sums::slopes>(tile);
    case Sums::sized_slopes:
      return sum_batch<double, false, Sums::sized_slopes>(tile);
  }
}

void flush(Tile& tile) {
  if (tile.waiting == 0) return;

  switch (tile.arithmetic) {
    case Tile::Arithmetic::float_products:
      sum_batch<float, true>(tile);
      break;
    case Tile::Arithmetic::double_products:
      sum_batch<double, true>(tile);
      break;
    case Tile::Arithmetic::differences:
      sum_batch<double, false>(tile);
  }
  tile.waiting = 0;
}

// At least k(u) / k(far), times sqrt(u) where the Gaussian's slopes need it.
VOTEFIELD_INLINE Doubles vote_bound(const Tile& tile, Doubles u, double far) {
  const bool gaussian = tile.kernel == Kernel::gaussian;
  const Doubles decay = gaussian ? 0.5 * (u - far) : sqrt(u) - __builtin_sqrt(far);
  // The cap keeps the bound above zero, so that far voters are not forgotten.
  const Doubles bound = 1.001 * exp2_of<3, double>(-std::numbers::log2e * min(decay, Doubles(600)));
  const bool slopes = tile.sums_wanted == Sums::slopes || tile.sums_wanted == Sums::sized_slopes;
  return gaussian && slopes ? bound * sqrt(min(u, Doubles(far + 1200))) : bound;
}

// Voters or queries looked at together, in vectors.
constexpr size_t kGroup = 4;
using Group = Doubles[kGroup];

VOTEFIELD_INLINE void project(const Tile& tile, const double* columns, size_t stride,
                              Group& along) {
  for (Doubles& sum : along) sum = 0.0;
  for (size_t k = 0; k < tile.dim; ++k) {
    const Doubles low(tile.low[k]), direction(tile.direction[k]);
    for (size_t j = 0; j < kGroup; ++j) {
      along[j] = fma(load(columns + k * stride + j * kLanes) - low, direction, along[j]);
    }
  }
}

// How far the queries reach from the tile's low corner along its direction, with room for rounding.
double reach_along_direction(const Tile& tile) {
  Doubles reach(-__builtin_inf());
  for (size_t first = 0; first < tile.count; first += kGroup * kLanes) {
    Group along;
    project(tile, tile.queries + first, Tile::kQueries, along);
    for (const Doubles& part : along) reach = max(reach, part);
  }
  return reduce_max(reach) + 1e-12 * tile.diameter;
}

// Lower bounds on u between any query and the voters from `slot` on.
VOTEFIELD_INLINE void bound_gaps(const Tile& tile, size_t slot, double reach, Group& u) {
  const Doubles zero(0.0);
  const double* columns = tile.voter_columns + slot;
  if (tile.aimed) {
    project(tile, columns, tile.column_stride, u);
    for (Doubles& gap : u)
      gap = max((gap - reach) * max(gap - reach, zero), Doubles(tile.leaf_gap));
    return;
  }
  for (Doubles& sum : u) sum = zero;
  for (size_t k = 0; k < tile.dim; ++k) {
    const Doubles low(tile.low[k]), high(tile.high[k]), scale(tile.scale[k]);
    for (size_t j = 0; j < kGroup; ++j) {
      const Doubles x = load(columns + k * tile.column_stride + j * kLanes);
      const Doubles gap = max(max(low - x, x - high), zero) * scale;
      u[j] = fma(gap, gap, u[j]);
    }
  }
}

double select_voters(Tile& tile, size_t begin, size_t end, double near, double far,
                     bool bound_rest) {
  const size_t dim = tile.dim, values = tile.values, stride = tile.column_stride;
  const double reach = tile.aimed ? reach_along_direction(tile) : 0;
  Doubles rest(0.0);
  for (size_t first = begin; first < end; first += kGroup * kLanes) {
    Group u, slots;
    bound_gaps(tile, first, reach, u);
    Doubles::batch_bool_type chosen[kGroup];
    size_t places[kGroup + 1] = {tile.waiting};
    for (size_t j = 0; j < kGroup; ++j) {
      slots[j] =
          lane_numbers<double>() + static_cast<double>(static_cast<long>(first + j * kLanes));
      const auto real = slots[j] < static_cast<double>(static_cast<long>(end));
      if (bound_rest) {
        const Doubles bound = vote_bound(tile, max(u[j], Doubles(far)), far);
        rest += select(real & (u[j] >= far), load(tile.weights + first + j * kLanes) * bound,
                       Doubles(0.0));
      }
      chosen[j] = real & (u[j] >= near) & (u[j] < far);
      places[j + 1] = places[j] + __builtin_popcountll(chosen[j].mask());
    }
    if (places[kGroup] == places[0]) continue;

    double* to = tile.batch;
    const auto append = [&](const auto& vector) __attribute__((always_inline)) {
      for (size_t j = 0; j < kGroup; ++j) store_marked(to + places[j], vector(j), chosen[j]);
      to += kStride;
    };
    const double *voters = tile.voter_columns + first, *payload = tile.value_columns + first;
    for (size_t k = 0; k < dim; ++k) {
      append([&](size_t j) { return load(voters + k * stride + j * kLanes); });
    }
    for (size_t c = 0; c < values; ++c) {
      append([&](size_t j) { return load(payload + c * stride + j * kLanes); });
    }
    if (tile.sums_wanted == Sums::mutual) append([&](size_t j) { return slots[j]; });
    tile.waiting = places[kGroup];
    if (tile.waiting > Tile::kBatch - kGroup * kLanes) flush(tile);
  }
  return reduce_add(rest);
}

}  // namespace

const TileKernels tile_kernels = {select_voters, flush};

}  // namespace votefield::VOTEFIELD_ISA
