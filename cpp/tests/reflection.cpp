// Walls, a fitted rule and a factored bandwidth from C++ alone.

#include "votefield/reflection.hpp"

#include <cmath>
#include <cstdio>
#include <vector>

int main() {
  std::vector<double> even, ends = {0, 1, 2};
  for (int i = 0; i < 500; ++i) even.push_back((i + 0.5) / 500);
  const votefield::ReflectedField field({even.data(), even.size(), 1}, {{0, 1}},
                                        {.bandwidth = votefield::Rule::plugin});
  const std::vector<double> found = votefield::density(field, {ends.data(), 3, 1});
  const bool flat = std::abs(found[0] - 1) < 1e-6 && std::abs(found[1] - 1) < 1e-6 && found[2] == 0;

  const votefield::Field sheared({ends.data(), 1, 2},
                                 {.bandwidth = votefield::CholeskyFactor{{{2, 0, 1, 3}, 2}}});
  const bool squared = sheared.bandwidth().values == std::vector<double>{4, 2, 2, 10};
  std::printf("flat %d, factor squared %d\n", flat, squared);
  return flat && squared ? 0 : 1;
}
