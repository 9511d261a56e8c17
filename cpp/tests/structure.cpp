// Second-order voting from C++ alone.

#include "votefield/structure.hpp"

#include <cmath>
#include <cstdio>
#include <vector>

int main() {
  constexpr std::size_t kSide = 41, kMiddle = kSide / 2;
  std::vector<double> cross;
  std::vector<float> image(kSide * kSide);
  for (std::size_t i = 0; i < kSide; ++i) {
    const double t = static_cast<double>(i) - kMiddle;
    cross.insert(cross.end(), {t, 0, 0, t});
    image[kMiddle * kSide + i] = std::abs(t) > 3;
  }

  const votefield::Structure points =
      votefield::tensor_vote({cross.data(), 2 * kSide, 2}, {.bandwidth = 2});
  const bool junction = points.dimension[2 * kMiddle] == 0;
  const bool curve = points.dimension[0] == 1 && std::abs(points.directions[1]) > 0.999;

  const auto [pixels, used] =
      votefield::tensor_vote_image({image.data(), {kSide, kSide}}, {.bandwidth = {6}});
  const std::size_t gap = kMiddle * kSide + kMiddle;
  const bool closed = used.feature == votefield::Feature::bright && pixels.dimension[gap] == 1 &&
                      pixels.saliency[2 * gap] > 0.1;
  std::printf("junction %d, curve %d, gap closed %d\n", junction, curve, closed);
  return junction && curve && closed ? 0 : 1;
}
