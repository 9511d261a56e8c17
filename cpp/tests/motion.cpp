// Matching and motion from C++ alone.

#include "votefield/motion.hpp"

#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

#include "votefield/matching.hpp"

int main() {
  constexpr std::size_t kRows = 60, kColumns = 80, kDown = 2, kRight = 3;
  std::vector<std::uint8_t> scene((kRows + kDown + 1) * kColumns);
  std::minstd_rand random;
  for (std::uint8_t& value : scene) value = static_cast<std::uint8_t>(random() >> 8);
  const votefield::ImageView first{&scene[kDown * kColumns + kRight], {kRows, kColumns}};
  const votefield::ImageView second{scene.data(), {kRows, kColumns}};
  const auto is_the_shift = [](const float* v) {
    return std::hypot(v[0] - float{kRight}, v[1] - float{kDown}) < 0.05f;
  };

  constexpr std::size_t kMiddle = kRows / 2 * kColumns + kColumns / 2;
  const votefield::Matches matches = votefield::match(first, second);
  const bool matched = is_the_shift(&matches.displacements[2 * kMiddle * matches.peaks]);
  const votefield::Motion motion = votefield::motion(first, second);
  const bool moved = is_the_shift(&motion.flow[2 * kMiddle]) && motion.layers[kMiddle] == 0;
  std::printf("matched %d, moved %d\n", matched, moved);
  return matched && moved ? 0 : 1;
}
