#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>

#include "base/parallel.hpp"
#include "base/require.hpp"
#include "voting/field_state.hpp"

namespace votefield {
namespace {

using Random = std::mt19937_64;

double draw_gamma(double shape, Random& random) { return std::gamma_distribution(shape)(random); }

double draw_beta(double a, double b, Random& random) {
  const double first = draw_gamma(a, random);
  return first / (first + draw_gamma(b, random));
}

// A distance with density proportional to k(r) r^(dim - 1).
double draw_distance(Kernel kernel, double dim, Random& random) {
  switch (kernel) {
    case Kernel::gaussian:
      return std::sqrt(2 * draw_gamma(dim / 2, random));
    case Kernel::epanechnikov:
      return std::sqrt(draw_beta(dim / 2, 2, random));
    case Kernel::biweight:
      return std::sqrt(draw_beta(dim / 2, 3, random));
    case Kernel::tophat:
      return draw_beta(dim, 1, random);
    case Kernel::linear:
      return draw_beta(dim, 2, random);
    case Kernel::exponential:
      return draw_gamma(dim, random);
    case Kernel::cosine:
      break;
  }
  // The cosine lies just under Epanechnikov's profile, so few draws are rejected.
  for (;;) {
    const double r = draw_distance(Kernel::epanechnikov, dim, random);
    const double height = std::uniform_real_distribution()(random) * (1 - r * r);
    if (height <= std::cos(std::numbers::pi / 2 * r)) return r;
  }
}

}  // namespace

Points sample(const Field& field, std::size_t count, std::uint64_t seed) {
  const Field::State& state = field.state();
  const PointsView rows = state.points.rows();
  require(8.0 * count * rows.dim < physical_memory() / 2, "count is too large for memory: ", count,
          ".");
  const std::vector<double>& weights = state.points.weights;
  std::vector<double> cumulative(weights.size());
  std::partial_sum(weights.begin(), weights.end(), cumulative.begin());

  Random random(seed);
  std::normal_distribution normal;
  Points drawn{result_vector<double>(count * rows.dim), rows.dim};
  for (std::size_t i = 0; i < count; ++i) {
    if (i % 256 == 0) checkpoint();
    double length = 0;
    while (length == 0) {
      std::generate_n(drawn[i], rows.dim, [&] { return normal(random); });
      length = std::sqrt(std::inner_product(drawn[i], drawn[i + 1], drawn[i], 0.0));
    }
    const double factor = draw_distance(state.voters.kernel, rows.dim, random) / length;
    for (std::size_t k = 0; k < rows.dim; ++k) drawn[i][k] *= factor;
  }
  state.frame.restore_steps(drawn);

  std::uniform_int_distribution<std::size_t> any_row(0, rows.count - 1);
  std::uniform_real_distribution any_weight(0.0, weights.empty() ? 1 : cumulative.back());
  for (std::size_t i = 0; i < count; ++i) {
    if (i % 256 == 0) checkpoint();
    const std::size_t row =
        weights.empty()
            ? any_row(random)
            : std::ranges::lower_bound(cumulative, any_weight(random)) - cumulative.begin();
    for (std::size_t k = 0; k < rows.dim; ++k) drawn[i][k] += rows[row][k];
  }
  return drawn;
}

}  // namespace votefield
