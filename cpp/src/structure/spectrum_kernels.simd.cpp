#include "base/parallel.hpp"
#include "base/simd.hpp"
#include "structure/tensor_kernels.hpp"
#include "voting/tile_kernels.hpp"

// Jacobi's method, one matrix a lane. It has no branch that depends on a single matrix, and its
// vectors are orthonormal even where eigenvalues repeat, as they do on every clean curve or plane.

namespace votefield::VOTEFIELD_ISA {
namespace {

using std::size_t;
constexpr size_t kColumn = Tile::kQueries;

// A symmetric matrix, of which the upper triangle is used, and the rotations applied to it so far.
struct Problem {
  Doubles* matrix;
  Doubles* vectors;
  size_t dim;

  VOTEFIELD_INLINE Doubles& at(size_t a, size_t b) const {
    return a < b ? matrix[a * dim + b] : matrix[b * dim + a];
  }

  template <class Visit>
  VOTEFIELD_INLINE void each_pair(const Visit& visit) const {
#pragma GCC unroll 3
    for (size_t p = 0; p < dim; ++p) {
#pragma GCC unroll 3
      for (size_t q = p + 1; q < dim; ++q) visit(p, q);
    }
  }

  VOTEFIELD_INLINE void rotate(size_t p, size_t q) const {
    const Doubles off = at(p, q), half = 0.5 * (at(q, q) - at(p, p));
    // The constant leaves a zero matrix alone, and is far below any sum of floats.
    const Doubles side = abs(half) + 1e-100, root = sqrt(fma(side, side, off * off));
    const Doubles tangent = off / copysign(side + root, half);
    const Doubles cosine = sqrt(0.5 + 0.5 * side / root), sine = tangent * cosine;
    const auto turn = [&](Doubles& x, Doubles& y) __attribute__((always_inline)) {
      const Doubles turned = cosine * x - sine * y;
      y = sine * x + cosine * y;
      x = turned;
    };
    at(p, p) -= tangent * off;
    at(q, q) += tangent * off;
    at(p, q) = Doubles(0);
#pragma GCC unroll 3
    for (size_t k = 0; k < dim; ++k) {
      if (k != p && k != q) turn(at(k, p), at(k, q));
      turn(vectors[p * dim + k], vectors[q * dim + k]);
    }
  }

  VOTEFIELD_INLINE void order(size_t p, size_t q) const {
    const auto wrong = at(p, p) < at(q, q);
    const auto exchange = [&](Doubles& x, Doubles& y) __attribute__((always_inline)) {
      const Doubles first = select(wrong, y, x);
      y = select(wrong, x, y);
      x = first;
    };
    exchange(at(p, p), at(q, q));
#pragma GCC unroll 3
    for (size_t k = 0; k < dim; ++k) exchange(vectors[p * dim + k], vectors[q * dim + k]);
  }
};

template <size_t Dim>
void decompose_in(const double* packed, size_t any_dim, size_t count, const Spectra& out) {
  constexpr int kMaxSweeps = 40;

  constexpr double kTolerance = 1e-13;
  const size_t dim = Dim ? Dim : any_dim;
  Doubles few[2 * Dim * Dim + 1];
  Doubles* room = Dim ? few : reinterpret_cast<Doubles*>(out.scratch);
  const Problem problem{room, room + dim * dim, dim};

  for (size_t first = 0; first < count; first += Doubles::size) {
    Doubles size(0);
    const double* entry = packed + first;
#pragma GCC unroll 3
    for (size_t a = 0; a < dim; ++a) {
#pragma GCC unroll 3
      for (size_t b = 0; b < dim; ++b) {
        problem.vectors[a * dim + b] = Doubles(a == b ? 1.0 : 0.0);
        if (b < a) continue;
        size = max(size, abs(problem.at(a, b) = load(entry)));
        entry += kColumn;
      }
    }
    for (int sweep = 0; sweep < kMaxSweeps; ++sweep) {
      Doubles rest(0);
      problem.each_pair([&](size_t p, size_t q) { rest = max(rest, abs(problem.at(p, q))); });
      if (all(rest <= kTolerance * size)) break;
      problem.each_pair([&](size_t p, size_t q)
                            __attribute__((always_inline)) { problem.rotate(p, q); });
      if (dim > kSlowDim) checkpoint();
    }
    problem.each_pair([&](size_t p, size_t q)
                          __attribute__((always_inline)) { problem.order(p, q); });
#pragma GCC unroll 3
    for (size_t k = 0; k < dim; ++k) store(out.values + k * kColumn + first, problem.at(k, k));
    VOTEFIELD_UNROLL
    for (size_t k = 0; k < dim * dim; ++k) {
      store(out.vectors + k * kColumn + first, problem.vectors[k]);
    }
  }
}

void decompose(const double* packed, size_t dim, size_t count, const Spectra& out) {
  if (dim == 2) return decompose_in<2>(packed, dim, count, out);
  if (dim == 3) return decompose_in<3>(packed, dim, count, out);
  decompose_in<0>(packed, dim, count, out);
}

}  // namespace

const SpectrumKernels spectrum_kernels = {decompose};

}  // namespace votefield::VOTEFIELD_ISA
