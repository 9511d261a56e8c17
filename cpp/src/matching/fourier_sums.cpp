#include "matching/fourier_sums.hpp"

#include <cmath>
#include <numbers>

#include "base/parallel.hpp"

namespace votefield::matching {
namespace {

bool has_small_factors(Index length) {
  for (const Index factor : {2, 3, 5}) {
    while (length % factor == 0) length /= factor;
  }
  return length == 1;
}

// About the size of the product's values in this patch.
double typical_size(const FramePatch& patch, const double* plane) {
  const double size = plane == patch.presence()  ? 1
                      : plane == patch.squares() ? patch.largest_square
                                                 : std::sqrt(patch.largest_square);
  return std::max(size, 1e-150);
}

}  // namespace

Pair transform_size(const Pair& pixels) {
  Pair size = {round_up(pixels[0], 8), round_up(pixels[1], 8)};
  for (Index& length : size) {
    while (!has_small_factors(length)) length += 8;
  }
  return size;
}

void FourierSums::resize(const Pair& size) {
  if (size == size_) return;
  size_ = size;
  strides_ = {size[0] | 8, size[1] | 8};
  array_size_ = strides_[0] * strides_[1];
  arrays_.fit(6 * array_size_);
  scratch_.fit(FourierKernels::kScratchPerRow * std::max(size[0], size[1]));
  for (std::size_t axis = 0; axis < 2; ++axis) {
    roots_[axis].clear();
    for (Index k = 0; k < size[axis]; ++k) {
      const double angle =
          -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(size[axis]);
      roots_[axis].insert(roots_[axis].end(), {std::cos(angle), std::sin(angle)});
    }
  }
}

SplitComplex FourierSums::array(Index number) const {
  double* real = arrays_.data() + 2 * number * array_size_;
  return {real, real + array_size_};
}

void FourierSums::transform(SplitComplex values, const Pair& kept) {
  checkpoint();
  const auto pass = fourier_kernels().transform_columns;
  const SplitComplex turned = array(2);
  pass({size_[0], size_[1], strides_[1]}, values, roots_[0].data(), kept[0], turned, strides_[0],
       scratch_.data());
  pass({size_[1], kept[0], strides_[0]}, turned, roots_[1].data(), kept[1], values, strides_[1],
       scratch_.data());
}

void FourierSums::correlate(const Correlation& job, const SurfaceVisitor& visit) {
  const FramePatch &first = job.first, &second = job.second;
  resize(transform_size(second.box.size()));

  const Index stride = strides_[1], length = size_[0] * stride;
  const SplitComplex z = array(0), spectrum = array(1);
  surfaces_.fit(job.products.back().end() + kVectorSlack);

  for (const Product& product : job.products) {
    // The two parts must be of one size, or the larger one's rounding drowns the result.
    const double first_unit = typical_size(first, product.first);
    const double second_unit = typical_size(second, product.second);
    for (Index plane = 0; plane < product.planes; ++plane) {
      std::fill_n(z.real, length, 0.0);
      std::fill_n(z.imaginary, length, 0.0);
      const double first_gain = 1 / first_unit;
      for (Index row = 0; row < job.windows.size[0]; ++row) {
        const double* from = product.first + plane * first.plane_size + row * first.stride;
        double* to = z.real + row * stride;
        for (Index i = 0; i < job.windows.size[1]; ++i) to[i] = first_gain * from[i];
      }
      const Pair size = second.box.size();
      const double gain = 1 / second_unit;
      for (Index row = 0; row < size[0]; ++row) {
        const double* from = product.second + plane * second.plane_size + row * second.stride;
        double* to = z.imaginary + (row ? size_[0] - row : 0) * stride;
        to[0] = gain * from[0];
        for (Index i = 1; i < size[1]; ++i) to[size_[1] - i] = gain * from[i];
      }
      transform(z, size_);
      fourier_kernels().add_squares(z, length, plane > 0, spectrum);
    }
    const Layout& layout = product.shifts;
    double* surface = surfaces_.data() + product.offset;
    // A second forward transform reverses the result, as the reversed frame needs.
    transform(spectrum, {round_up(layout.rows, 8), layout.stride});
    const double unit = first_unit * second_unit / static_cast<double>(2 * size_[0] * size_[1]);
    for (Index row = 0; row < layout.rows; ++row, surface += layout.stride) {
      const double* from = spectrum.imaginary + row * stride;
      for (Index i = 0; i < layout.columns; ++i) surface[i] = unit * from[i];
    }
  }
  visit(job.tile.windows.low, surfaces_.data());
}

}  // namespace votefield::matching
