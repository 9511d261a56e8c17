#pragma once

#include <functional>

#include "blobs/gaussian.hpp"
#include "blobs/layout.hpp"

namespace votefield::blobs {

enum class Border { zero, reflect };

/// The half of a table of kernels that works on T.
template <class T, class Table>
const auto& for_type(const Table& table) {
  if constexpr (std::is_same_v<T, float>) {
    return table.floats;
  } else {
    return table.doubles;
  }
}

/// A separable filter that hands over each run of its result while that is in cache, so that an
/// iterative solver passes over memory once a step.
template <class T>
class Convolver {
 public:
  /// It may overwrite the values, and read them to the end of their last vector.
  using Receiver = std::function<void(const Run&, T* values)>;

  /// The filter is `gain` times the product of the taps. No radius may exceed its axis.
  Convolver(const Layout& layout, const Triple<Taps>& taps, double gain = 1,
            Border border = Border::zero);

  /// `receive` is called as Layout::parallel_runs calls its body, and must not write to `source`.
  void apply(const T* source, const Receiver& receive);

 private:
  struct Scratch {
    Buffer<T> planes, lines, out;
    std::vector<const T*> rows;
  };
  /// Rows that lie `stride` apart, of which `data` is the one numbered `first`.
  struct Rows {
    const T* data;
    size_t stride, first;
  };

  void filter_tile(size_t tile, const T* source, const Receiver& receive, Scratch& scratch) const;
  void filter_across(size_t axis, Rows from, Range wanted, size_t width, T* out, size_t out_stride,
                     Scratch& scratch) const;
  void extend(T* line, Range held, Range wanted) const;

  const Layout& layout_;
  Border border_;
  Triple<std::vector<T>> taps_;
  Triple<size_t> radius_;
  size_t margin_, max_width_, line_stride_, plane_stride_;
  std::vector<T> zero_row_;
  std::vector<Scratch> scratch_;
};

extern template class Convolver<float>;
extern template class Convolver<double>;

}  // namespace votefield::blobs
