// The image API from C++ alone, with the default layout that Python never uses.

#include "votefield/segmentation.hpp"

#include <cmath>
#include <cstdio>
#include <vector>

int main() {
  constexpr std::size_t kRows = 20, kColumns = 30, kLeft = 10;
  std::vector<std::uint8_t> rgb(kRows * kColumns * 3, 40);
  for (std::size_t pixel = 0; pixel < kRows * kColumns; ++pixel) {
    rgb[3 * pixel + (pixel % kColumns < kLeft ? 0 : 2)] = 200;
  }
  const votefield::ImageView image{rgb.data(), {kRows, kColumns}, 3, votefield::Color::rgb};

  const votefield::Segmentation result = votefield::segment(image);
  const votefield::Regions& regions = result.regions;
  const bool two_halves = regions.sizes == std::vector<std::int64_t>{200, 400} &&
                          regions.means.values == std::vector<double>{200, 40, 40, 40, 40, 200};
  const bool one_whole =
      std::abs(votefield::cut(result.hierarchy, 1).means[0][0] - 280.0 / 3) < 1e-9;
  const bool edge_kept = std::abs(votefield::smooth(image).values[kLeft - 1][0] - 200) < 0.01;
  std::printf("two halves %d, one whole %d, edge kept %d\n", two_halves, one_whole, edge_kept);
  return two_halves && one_whole && edge_kept ? 0 : 1;
}
