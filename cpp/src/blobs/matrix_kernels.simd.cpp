#include "blobs/matrix_kernels.hpp"

#include "base/simd.hpp"

namespace votefield::VOTEFIELD_ISA {
namespace {

using std::size_t;
using Index = std::ptrdiff_t;

template <Index Rows, Index Vectors, class T>
VOTEFIELD_INLINE void multiply_block(const T* a, Index a_stride, Strip<const T> b, Strip<T> out,
                                     Index depth) {
  constexpr Index kLanes = Vec<T>::size;
  Vec<T> sums[Rows * Vectors] = {};
  for (Index k = 0; k < depth; ++k, b.data += b.stride) {
    VOTEFIELD_UNROLL
    for (Index i = 0; i < Rows * Vectors; ++i) {
      sums[i] =
          fma(Vec<T>(a[i / Vectors * a_stride + k]), load(b.data + i % Vectors * kLanes), sums[i]);
    }
  }
  VOTEFIELD_UNROLL
  for (Index i = 0; i < Rows * Vectors; ++i) {
    store(out.data + i / Vectors * out.stride + i % Vectors * kLanes, sums[i]);
  }
}

// Takes blocks of `Rows` rows, and halves them for what is left.
template <Index Rows, Index Vectors, class T>
VOTEFIELD_INLINE void multiply_columns(Strip<const T> a, Strip<const T> b, Strip<T> out, Index rows,
                                       Index depth) {
  for (; rows >= Rows; rows -= Rows, a.data += Rows * a.stride, out.data += Rows * out.stride) {
    multiply_block<Rows, Vectors>(a.data, a.stride, b, out, depth);
  }
  if constexpr (Rows > 1) multiply_columns<Rows / 2, Vectors>(a, b, out, rows, depth);
}

template <class T>
void multiply(Strip<const T> a, Strip<const T> b, Strip<T> out, size_t rows, size_t depth,
              size_t columns) {
  constexpr size_t kLanes = Vec<T>::size, kWide = kLanes * sizeof(T) == 64 ? 4 : 2;
  size_t x = 0;
  for (; x + (kWide - 1) * kLanes < columns; x += kWide * kLanes) {
    multiply_columns<4, kWide, T>(a, {b.data + x, b.stride}, {out.data + x, out.stride}, rows,
                                  depth);
  }
  for (; x < columns; x += kLanes) {
    multiply_columns<8, 1, T>(a, {b.data + x, b.stride}, {out.data + x, out.stride}, rows, depth);
  }
}

template <class T>
void subtract_outer(const T* factors, const T* row, Strip<T> out, size_t rows, size_t columns) {
  for (size_t i = 0; i < rows; ++i, out.data += out.stride) {
    const Vec<T> factor(factors[i]);
    for (size_t x = 0; x < columns; x += Vec<T>::size) {
      store(out.data + x, fnma(factor, load(row + x), load(out.data + x)));
    }
  }
}

void subtract_products(float factor, const float* x, const float* y, float* out, size_t columns) {
  for (size_t i = 0; i < columns; i += Floats::size) {
    store(out + i, fnma(factor * load(x + i), load(y + i), load(out + i)));
  }
}

BestColumn best_column(const float* pull, const float* room, const float* row, float shift,
                       float widening, float least_room, float to_beat, size_t columns) {
  Floats best(to_beat), where(-1.0f), column = lane_numbers<float>();
  for (size_t i = 0; i < columns; i += Floats::size, column += float{Floats::size}) {
    const Floats share = load(row + i), top = load(pull + i) + shift * share;
    const Floats bottom = load(room + i) + widening * share * share;
    const Floats gain = select(bottom > least_room, top * top / bottom, Floats(0.0f));
    where = select(gain > best, column, where);
    best = max(gain, best);
  }
  float gains[Floats::size], columns_found[Floats::size];
  store(gains, best);
  store(columns_found, where);
  BestColumn found = {0, 0};
  for (size_t lane = 0; lane < Floats::size; ++lane) {
    if (columns_found[lane] >= 0 && gains[lane] > found.gain) {
      found = {gains[lane], static_cast<size_t>(columns_found[lane])};
    }
  }
  return found;
}

}  // namespace

const MatrixKernels matrix_kernels = {{multiply<float>, subtract_outer<float>},
                                      {multiply<double>, subtract_outer<double>},
                                      subtract_products,
                                      best_column};

}  // namespace votefield::VOTEFIELD_ISA
