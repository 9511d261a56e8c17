#include "segmentation/planes.hpp"

#include <cmath>

namespace votefield {

std::vector<std::size_t> sample_ranks(std::size_t size, std::size_t count) {
  const std::size_t stretch = std::max<std::size_t>(1, ceil_div(size, count));
  std::vector<std::size_t> ranks;
  for (std::size_t rank = 0; rank < size;
       rank = ranks.size() * stretch + scattered(ranks.size(), stretch)) {
    ranks.push_back(rank);
  }
  return ranks;
}

std::vector<std::size_t> sample_pixels(const Planes& planes, std::size_t count) {
  const float* values = planes[0];
  const std::size_t size = planes.lattice.size();
  const std::size_t present =
      std::count_if(values, values + size, [](float value) { return !std::isnan(value); });
  std::vector<std::size_t> sample;
  std::size_t pixel = 0, passed = 0;
  for (const std::size_t wanted : sample_ranks(present, count)) {
    if (present == size) pixel = passed = wanted;
    for (; passed < wanted || std::isnan(values[pixel]); ++pixel) {
      passed += !std::isnan(values[pixel]);
    }
    sample.push_back(pixel);
  }
  return sample;
}

}  // namespace votefield
