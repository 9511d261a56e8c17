// The blob API from C++ alone, on a signal whose answers are known.

#include "votefield/blobs.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace {

bool near(const std::vector<double>& values, const std::vector<double>& expected) {
  return std::ranges::equal(values, expected,
                            [](double a, double b) { return std::abs(a - b) < 1e-3; });
}

}  // namespace

int main() {
  using namespace votefield;
  // Blobs this narrow do not touch, so each takes half of what its pixel exceeds epsilon by.
  const std::vector<float> values = {0, 5, 5, 5, 5, 10};
  const ImageView image{values.data(), {2, 3}};
  const std::vector<double> fitted = {3, 5, 5, 5, 5, 7};

  const Blobs blobs = support_blobs(image, {0.1}, 1).blobs;
  const bool solved =
      near(render(view(blobs)), fitted) && blobs.centers == std::vector<std::int64_t>{0, 0, 1, 2};
  const bool refitted = near(refit(view(blobs), image).weights, {-5, 5});
  const bool selected =
      near(coefficients(view(select_blobs(image, 2, {{0.1}}))), {-5, 0, 0, 0, 0, 5});
  const bool blurred = near(sparse_scale_space(image, {100}, 0).image, {5, 5, 5, 5, 5, 5});
  std::printf("solved %d, refitted %d, selected %d, blurred %d\n", solved, refitted, selected,
              blurred);

  bool osqp = false;
  try {
    osqp = near(render(view(support_blobs(image, {0.1}, 1, {.solver = BlobSolver::osqp}).blobs)),
                fitted);
    std::printf("OSQP agrees %d\n", osqp);
  } catch (const std::invalid_argument& error) {
    osqp = std::string_view(error.what()).ends_with("built without OSQP.");
    std::printf("%s\n", error.what());
  }
  return solved && refitted && selected && blurred && osqp ? 0 : 1;
}
