#include "voting/row_kernels.hpp"

#include "base/simd.hpp"

namespace votefield::VOTEFIELD_ISA {
namespace {

using std::size_t;
constexpr size_t kLanes = Doubles::size;

// Low dimensions become constants, so that the compiler can vectorise across rows.
template <class Body>
VOTEFIELD_INLINE void with_dim(size_t dim, const Body& body) {
  switch (dim) {
    case 1:
      return body(std::integral_constant<size_t, 1>());
    case 2:
      return body(std::integral_constant<size_t, 2>());
    case 3:
      return body(std::integral_constant<size_t, 3>());
    default:
      return body(dim);
  }
}

bool bounds(PointsView rows, double* low, double* high) {
  const size_t dim = rows.dim;
  for (size_t k = 0; k < dim; ++k) low[k] = high[k] = rows.data[k];
  const auto widen = [&](size_t axis, double least, double most) {
    low[axis] = least < low[axis] ? least : low[axis];
    high[axis] = most > high[axis] ? most : high[axis];
  };
  double zero_if_finite = 0;

  // kLanes rows fill `dim` vectors, and each lane of each vector always holds the same axis.
  const size_t whole = rows.count / kLanes * kLanes;
  for (size_t vector = 0; vector < dim && whole > 0; ++vector) {
    const double* from = rows.data + vector * kLanes;
    Doubles least = load(from), most = least, zero(0.0);
    for (size_t row = 0; row < whole; row += kLanes) {
      const Doubles values = load(from + row * dim);
      least = min(least, values);
      most = max(most, values);
      zero |= values - values;
    }
    zero_if_finite += any(zero != 0.0);
    if (dim == 1) {
      widen(0, reduce_min(least), reduce_max(most));
      break;
    }
    double leasts[kLanes], mosts[kLanes];
    store(leasts, least);
    store(mosts, most);
    for (size_t j = 0; j < kLanes; ++j) widen((vector * kLanes + j) % dim, leasts[j], mosts[j]);
  }
  for (size_t row = whole; row < rows.count; ++row) {
    for (size_t k = 0; k < dim; ++k) {
      const double value = rows.data[row * dim + k];
      widen(k, value, value);
      zero_if_finite += value - value;
    }
  }
  return zero_if_finite == 0;
}

void moments(PointsView rows, const double* weights, const double* pivot, double* sums,
             double* __restrict scratch) {
  constexpr size_t kRows = RowKernels::kMomentRows, kChains = 4;
  const size_t size = rows.dim + 1;
  double* weighted = scratch + size * kRows;
  for (size_t first = 0; first < rows.count; first += kRows) {
    const size_t count = rows.count - first < kRows ? rows.count - first : kRows;
    const size_t padded = (count + kChains * kLanes - 1) / (kChains * kLanes) * (kChains * kLanes);
    with_dim(rows.dim, [&](auto dim) {
      const double* from = rows.data + first * dim;
      for (size_t i = 0; i < count; ++i) {
        scratch[i] = 1;
        for (size_t k = 0; k < dim; ++k) {
          scratch[(k + 1) * kRows + i] = from[i * dim + k] - pivot[k];
        }
      }
    });
    for (size_t a = 0; a < size; ++a) {
      double* column = scratch + a * kRows;
      for (size_t i = count; i < padded; ++i) column[i] = 0;
      if (weights) {
        for (size_t i = 0; i < count; ++i) weighted[i] = column[i] * weights[first + i];
        for (size_t i = count; i < padded; ++i) weighted[i] = 0;
        column = weighted;
      }
      for (size_t b = 0; b <= a; ++b) {
        Doubles chains[kChains] = {};
        for (size_t i = 0; i < padded; i += kChains * kLanes) {
          for (size_t j = 0; j < kChains; ++j) {
            const size_t at = i + j * kLanes;
            chains[j] = fma(load(column + at), load(scratch + b * kRows + at), chains[j]);
          }
        }
        sums[a * size + b] += reduce_add((chains[0] + chains[1]) + (chains[2] + chains[3]));
      }
    }
  }
}

void whiten(PointsView rows, const double* __restrict centre, const double* __restrict matrix,
            double* __restrict out) {
  with_dim(rows.dim, [&](auto dim) {
    for (size_t i = 0; i < rows.count; ++i) {
      for (size_t a = 0; a < dim; ++a) {
        double sum = 0;
        for (size_t b = 0; b <= a; ++b) {
          sum += matrix[a * dim + b] * (rows.data[i * dim + b] - centre[b]);
        }
        out[i * dim + a] = sum;
      }
    }
  });
}

}  // namespace

const RowKernels row_kernels = {bounds, moments, whiten};

}  // namespace votefield::VOTEFIELD_ISA
