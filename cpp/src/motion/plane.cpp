#include "motion/plane.hpp"

#include "base/parallel.hpp"

namespace votefield::flow {

void Size::for_bands(const std::function<void(const Band&)>& body) const {
  constexpr Index kPixels = 10000;
  parallel_ranges(rows, kPixels / columns + 4, [&](std::size_t begin, std::size_t end) {
    body(band(static_cast<Index>(begin), static_cast<Index>(end)));
  });
}

Plane::Plane(Size size) : size_(size), values_((size.rows + 2 * kPlaneMargin + 1) * size.stride()) {
  parallel_ranges(values_.size(), 1 << 19, [&](std::size_t begin, std::size_t end) {
    std::fill(&values_[begin], values_.data() + end, 0.0f);
  });
}

void copy(const Flow& from, const Flow& to) {
  from.x.size().for_bands([&](const Band& band) {
    std::copy(from.x.row(band.begin), from.x.row(band.end), to.x.row(band.begin));
    std::copy(from.y.row(band.begin), from.y.row(band.end), to.y.row(band.begin));
  });
}

void Plane::extend() const {
  const Index stride = size_.stride(), last = size_.rows - 1;
  for (Index y = 0; y <= last; ++y) {
    float* pixels = row(y);
    std::fill_n(pixels - kPlaneMargin, kPlaneMargin, pixels[0]);
    std::fill(pixels + size_.columns, pixels + stride - kPlaneMargin, pixels[size_.columns - 1]);
  }
  for (Index y = 1; y <= kPlaneMargin; ++y) {
    std::copy_n(row(0) - kPlaneMargin, stride, row(-y) - kPlaneMargin);
    std::copy_n(row(last) - kPlaneMargin, stride, row(last + y) - kPlaneMargin);
  }
}

}  // namespace votefield::flow
