// Uses the library as an embedder does: public headers only, and no Python.

#include <cmath>
#include <cstdio>
#include <numbers>
#include <random>
#include <stdexcept>

#include "votefield/field.hpp"
#include "votefield/mean_shift.hpp"
#include "votefield/runtime.hpp"

namespace vf = votefield;

namespace {

int failures = 0;

void check(bool passed, const char* what) {
  if (!passed) std::printf("FAILED: %s\n", what), ++failures;
}

template <class Error, class Call>
bool throws(const Call& call) {
  try {
    call();
  } catch (const Error&) {
    return true;
  }
  return false;
}

// Two normal blobs, ten apart along every axis, in alternate rows.
vf::Points two_blobs(std::size_t count, std::size_t dim) {
  std::mt19937_64 random(0);
  std::normal_distribution normal;
  vf::Points points{std::vector<double>(count * dim), dim};
  for (std::size_t i = 0; i < count * dim; ++i)
    points.values[i] = normal(random) + i / dim % 2 * 10;
  return points;
}

void check_against_a_direct_sum(std::size_t dim) {
  const vf::Points points = two_blobs(20'000, dim);
  const vf::Field field(points, {.bandwidth = 1.0});
  double sum = 0;
  for (std::size_t row = 0; row < points.count(); ++row) {
    double u = 0;
    for (std::size_t k = 0; k < dim; ++k) u += std::pow(points[row][k] - points[0][k], 2);
    sum += std::exp(-u / 2) / std::pow(2 * std::numbers::pi, dim / 2.0) / points.count();
  }
  check(std::abs(vf::density(field, points)[0] / sum - 1) < 1e-6, "density");
  check(vf::mean_shift(field).sizes == std::vector<std::int64_t>{10'000, 10'000}, "mean shift");
}

}  // namespace

int main() {
  for (const std::size_t dim : {1, 2, 3, 4}) check_against_a_direct_sum(dim);

  const vf::Points many = two_blobs(400'000, 8);
  check(throws<std::invalid_argument>([&] { vf::Field(many, {.bandwidth = -1.0}); }), "refusal");
  const vf::Watch watch([](double) { throw std::runtime_error("cancelled"); });
  check(throws<std::runtime_error>([&] { vf::density(vf::Field(many), many); }), "cancellation");
  return failures;
}
