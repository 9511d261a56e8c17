#pragma once

#include "blobs/dictionary.hpp"
#include "blobs/input.hpp"

namespace votefield::blobs {

/// What the chosen atoms leave of an image. Threads may work on parts that lie apart.
class Residual {
 public:
  Residual(const Samples& image, const Dictionary& dictionary);

  /// Subtracts the mean, and returns it.
  double center();

  void subtract(const Atom& atom, double weight);

  /// Writes the inner products with the atoms of one scale in `box`, to rows and planes that lie
  /// `strides` apart. The rows are written to the end of their last vector.
  void correlate(size_t scale, const Box& box, float* out, const Triple<size_t>& strides,
                 std::vector<float>& scratch) const;

  double correlate(const Atom& atom, std::vector<float>& scratch) const;

 private:
  /// The pixels that the atoms in `box` touch, from a whole vector on.
  Box footprint(size_t scale, const Box& box) const;
  /// The values, from pixel `from` on, of the atom at pixel `at`. Zeros surround them.
  const float* profile(size_t scale, size_t axis, size_t at, size_t from) const;
  /// Filters along the first two axes. Returns box[0] x box[1] rows of padded(touched[2].size()).
  const float* filter_rows(size_t scale, const Box& box, const Box& touched,
                           std::vector<float>& scratch) const;

  const Dictionary& dictionary_;
  const Layout& layout_;
  Buffer<float> values_;
  std::vector<Triple<std::vector<float>>> taps_;
};

/// The most pixels along any axis of a box that Residual::correlate takes.
constexpr size_t kMaxBoxSide = 256;

}  // namespace votefield::blobs
