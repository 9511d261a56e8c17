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
  scratch_.fit(FourierPass::kScratchPerRow * (std::max(size[0], size[1]) + 8));
  for (std::size_t axis = 0; axis < 2; ++axis) {
    roots_[axis].clear();
    for (Index k = 0; k < size[axis]; ++k) {
      const double angle =
          -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(size[axis]);
      roots_[axis].insert(roots_[axis].end(), {std::cos(angle), std::sin(angle)});
    }
  }
}

void FourierSums::correlate(const Correlation& job, const SurfaceVisitor& visit) {
  const FourierKernels& kernels = fourier_kernels();
  const FramePatch &first = job.first, &second = job.second;
  // A window one pixel wide has as many shifts as its patch has pixels, and the last would wrap.
  const Pair patch = second.box.size(), shift_counts = job.tile.shifts.size();
  resize(transform_size(
      {std::max(patch[0], shift_counts[0] + 1), std::max(patch[1], shift_counts[1] + 1)}));
  const auto [rows, columns] = size_;
  // Strides of an odd number of cache lines.
  const Index stride = rows | 8, array_size = columns * stride;
  const Index result_stride = job.products[0].shifts.stride | 8, result_size = rows * result_stride;
  double* const arrays = arrays_.fit(2 * (first.channels * array_size + result_size));
  const SplitComplex result = {arrays, arrays + result_size};
  const auto turned = [&](Index plane) {
    double* real = arrays + 2 * (result_size + plane * array_size);
    return SplitComplex{real, real + array_size};
  };
  double* const surfaces = surfaces_.fit(job.products.back().end() + kVectorSlack);

  for (const Product& product : job.products) {
    // The two parts must be of one size, or the larger one's rounding drowns the result.
    const double first_unit = typical_size(first, product.first);
    const double second_unit = typical_size(second, product.second);
    for (Index plane = 0; plane < product.planes; ++plane) {
      const auto padded = [&](const FramePatch& of, const double* values, double unit) {
        return Padded{{of.box.size()[0], of.box.size()[1], of.stride},
                      values + plane * of.plane_size,
                      1 / unit};
      };
      checkpoint();
      kernels.forward({{rows, columns, 0}, roots_[0].data(), 0, rows, stride, scratch_.data()},
                      padded(first, product.first, first_unit),
                      padded(second, product.second, second_unit), turned(plane));
    }
    // Transforming forward again reverses the result, and leaves shift s at s + 1.
    const Layout& shifts = product.shifts;
    checkpoint();
    kernels.square({{columns, rows, stride},
                    roots_[1].data(),
                    1,
                    shifts.columns,
                    result_stride,
                    scratch_.data()},
                   turned(0), product.planes, 2 * array_size, result);
    kernels.finish({{rows, shifts.stride, result_stride},
                    roots_[0].data(),
                    1,
                    shifts.rows,
                    shifts.stride,
                    scratch_.data()},
                   result, first_unit * second_unit / static_cast<double>(2 * rows * columns),
                   surfaces + product.offset);
  }
  visit(job.tile.windows.low, surfaces);
}

}  // namespace votefield::matching
