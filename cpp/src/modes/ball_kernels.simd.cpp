#include "modes/ball_kernels.hpp"

#include "base/simd.hpp"

// Lanes hold points, and the centre is broadcast.

namespace votefield::VOTEFIELD_ISA {
namespace {

using std::size_t;
using Mask = Doubles::batch_bool_type;
constexpr size_t kLanes = Doubles::size;
constexpr size_t kGroup = 4;  // vectors whose sums over the axes run side by side

// Adding zero rounds the square, which the compiler would otherwise fuse with the next addition.
VOTEFIELD_INLINE Doubles square(Doubles gap) { return fma(gap, gap, Doubles(0.0)); }

VOTEFIELD_INLINE Mask first_lanes(size_t count) {
  return Mask::from_mask((1u << (count < kLanes ? count : kLanes)) - 1);
}

VOTEFIELD_INLINE Doubles where(Mask mask, Doubles values) {
  return select(mask, values, Doubles(0.0));
}

VOTEFIELD_INLINE size_t count_of(Mask mask) { return __builtin_popcountll(mask.mask()); }

// Calls `visit(offset, the lanes that are in range)` for each vector of `size` values.
template <class Visit>
VOTEFIELD_INLINE void for_each_vector(size_t size, const Visit& visit) {
  size_t at = 0;
  for (; at + kLanes <= size; at += kLanes) visit(at, Mask(true));
  if (at < size) visit(at, first_lanes(size - at));
}

#define VOTEFIELD_VECTOR(at, real) [&](size_t at, Mask real) __attribute__((always_inline))

VOTEFIELD_INLINE void measure_group(const CountedColumns& points, size_t slot, const double* centre,
                                    Doubles (&u)[kGroup]) {
  for (Doubles& sum : u) sum = 0.0;
  const double* column = points.coordinates + slot;
  for (size_t k = 0; k < points.dim; ++k, column += points.stride) {
    for (size_t j = 0; j < kGroup; ++j) u[j] += square(load(column + j * kLanes) - centre[k]);
  }
}

void measure(const CountedColumns& shared, Range slots, const double* centre, double* u) {
  const CountedColumns points = shared;  // a copy, so that stores cannot alias it
  for (size_t slot = slots.begin; slot < slots.end; slot += kGroup * kLanes) {
    Doubles group[kGroup];
    measure_group(points, slot, centre, group);
    for (size_t j = 0; j < kGroup; ++j, u += kLanes) store(u, group[j]);
  }
}

size_t sift(const CountedColumns& points, Range slots, const double* u, double inner, double outer,
            double* sums, double* shell, size_t stride) {
  const size_t size = slots.end - slots.begin, dim = points.dim;
  const double* counts = points.counts + slots.begin;
  const auto column = [&](size_t k) {
    return k < dim ? points.coordinates + k * points.stride + slots.begin : counts;
  };
  Doubles inside(0.0);
  for_each_vector(
      size, VOTEFIELD_VECTOR(at, real) {
        inside += where(real & (load(u + at) <= inner), load(counts + at));
      });
  const double count = reduce_add(inside);
  sums[dim] += count;
  for (size_t k = 0; count > 0 && k < dim; ++k) {
    const double* from = column(k);
    Doubles sum(0.0);
    for_each_vector(
        size, VOTEFIELD_VECTOR(at, real) {
          sum += where(real & (load(u + at) <= inner), load(counts + at) * load(from + at));
        });
    sums[k] += reduce_add(sum);
  }
  size_t kept = 0;
  for (size_t k = 0; shell && k <= dim && (k == 0 || kept > 0); ++k, shell += stride) {
    const double* from = column(k);
    kept = 0;
    for_each_vector(
        size, VOTEFIELD_VECTOR(at, real) {
          const Mask between = real & (load(u + at) > inner) & (load(u + at) <= outer);
          store_marked(shell + kept, load(from + at), between);
          kept += count_of(between);
        });
  }
  return kept;
}

// In few dimensions the centre and the sums stay in registers.
template <size_t Dim>
void gather_few(const CountedColumns& points, const Range* ranges, size_t range_count,
                const double* centre, double edge, double* sums) {
  Doubles middle[Dim], totals[Dim + 1] = {};
  for (size_t k = 0; k < Dim; ++k) middle[k] = centre[k];
  for (const Range* range = ranges; range != ranges + range_count; ++range) {
    const double *first = points.coordinates + range->begin, *counts = points.counts + range->begin;
    for_each_vector(
        range->end - range->begin, VOTEFIELD_VECTOR(at, real) {
          Doubles x[Dim], u;
          for (size_t k = 0; k < Dim; ++k) {
            x[k] = load(first + k * points.stride + at);
            u = k == 0 ? square(x[k] - middle[k]) : u + square(x[k] - middle[k]);
          }
          const Doubles count = where(real & (u <= edge), load(counts + at));
          for (size_t k = 0; k < Dim; ++k) totals[k] = fma(count, x[k], totals[k]);
          totals[Dim] += count;
        });
  }
  for (size_t k = 0; k <= Dim; ++k) sums[k] += reduce_add(totals[k]);
}

void gather(const CountedColumns& points, const Range* ranges, size_t range_count,
            const double* centre, double edge, double* sums) {
  constexpr decltype(&gather) kFew[] = {gather_few<1>, gather_few<2>, gather_few<3>, gather_few<4>,
                                        gather_few<5>, gather_few<6>, gather_few<7>, gather_few<8>};
  if (points.dim <= 8) return kFew[points.dim - 1](points, ranges, range_count, centre, edge, sums);
  constexpr size_t kPiece = 128;
  alignas(64) double u[kPiece];
  for (const Range* range = ranges; range != ranges + range_count; ++range) {
    for (size_t slot = range->begin; slot < range->end; slot += kPiece) {
      const Range piece = {slot, slot + kPiece < range->end ? slot + kPiece : range->end};
      measure(points, piece, centre, u);
      sift(points, piece, u, edge, edge, sums, nullptr, 0);
    }
  }
}

// Quickselect. Each pass keeps the values that may still be the answer.
double select_rank(const double* u, const double* counts, size_t size, double rank, double low,
                   double high, double* scratch) {
  double *values = scratch, *weights = scratch + size + BallKernels::kPadding;
  const auto keep = [&](const auto& wanted, const auto& passed) __attribute__((always_inline)) {
    size_t kept = 0;
    Doubles skipped(0.0);
    for_each_vector(
        size, VOTEFIELD_VECTOR(at, real) {
          const Doubles value = load(u + at), count = load(counts + at);
          const Mask chosen = real & wanted(value);
          skipped += where(real & passed(value), count);
          store_marked(values + kept, value, chosen);
          store_marked(weights + kept, count, chosen);
          kept += count_of(chosen);
        });
    u = values, counts = weights, size = kept;
    rank -= reduce_add(skipped);
  };
  keep([&](Doubles x) { return (x >= low) & (x <= high); }, [&](Doubles x) { return x < low; });
  for (std::uint64_t random = 1; size > 1;) {
    random *= 0xd1342543de82ef95;
    const auto drawn = [&](int shift) { return u[(random >> shift & 0xffff) * size >> 16]; };
    const Doubles a(drawn(48)), b(drawn(32)), c(drawn(16));
    const Doubles pivot = max(min(a, b), min(max(a, b), c));
    Doubles below(0.0), up_to(0.0);
    for_each_vector(
        size, VOTEFIELD_VECTOR(at, real) {
          below += where(real & (load(u + at) < pivot), load(counts + at));
          up_to += where(real & (load(u + at) <= pivot), load(counts + at));
        });
    if (reduce_add(below) >= rank) {
      keep([&](Doubles x) { return x < pivot; }, [](Doubles) { return Mask(false); });
    } else if (reduce_add(up_to) < rank) {
      keep([&](Doubles x) { return x > pivot; }, [&](Doubles x) { return x <= pivot; });
    } else {
      return pivot.get(0);
    }
  }
  return u[0];
}

void label(const CountedColumns& points, Range slots, const double* centres,
           const std::uint32_t* candidates, size_t candidate_count, std::uint32_t* labels) {
  for (size_t slot = slots.begin; slot < slots.end; slot += kGroup * kLanes) {
    Doubles least[kGroup], nearest[kGroup], u[kGroup];
    for (size_t j = 0; j < kGroup; ++j) least[j] = __builtin_inf(), nearest[j] = 0.0;
    for (size_t i = 0; i < candidate_count; ++i) {
      measure_group(points, slot, centres + candidates[i] * points.dim, u);
      for (size_t j = 0; j < kGroup; ++j) {
        nearest[j] = select(u[j] < least[j], Doubles(candidates[i]), nearest[j]);
        least[j] = min(least[j], u[j]);
      }
    }
    double found[kGroup * kLanes];
    for (size_t j = 0; j < kGroup; ++j) store(found + j * kLanes, nearest[j]);
    for (size_t i = 0; i < kGroup * kLanes && slot + i < slots.end; ++i) {
      labels[slot + i] = static_cast<std::uint32_t>(found[i]);
    }
  }
}

}  // namespace

const BallKernels ball_kernels = {measure, sift, gather, select_rank, label};

}  // namespace votefield::VOTEFIELD_ISA
