#include "voting/few_pairs.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "voting/engine_choice.hpp"

namespace votefield {

std::optional<std::vector<double>> sum_few_pairs(const Field::State& state, PointsView queries,
                                                 Finish finish) {
  using std::size_t;
  using Wide = long double;
  constexpr size_t kMostProducts = 512;
  const PointsView rows = state.points.rows();
  const size_t dim = rows.dim;
  if (state.rtol > 0 || state.voters.kernel != Kernel::gaussian || !state.frame.sheared() ||
      engine_choice != EngineChoice::cheapest || queries.count == 0 ||
      1.0 * rows.count * queries.count * dim * dim > kMostProducts) {
    return {};
  }
  const std::vector<double>& factor = state.frame.factor();
  Wide log_scale = -std::log(Wide(state.points.total_weight));
  for (size_t k = 0; k < dim; ++k) {
    log_scale -= std::log(std::sqrt(2 * std::numbers::pi_v<Wide>) * factor[k * dim + k]);
  }
  std::vector<double> results(queries.count);
  Wide decays[kMostProducts] = {}, gaps[kMostProducts];
  for (size_t query = 0; query < queries.count; ++query) {
    for (size_t row = 0; row < rows.count; ++row) {
      decays[row] = 0;
      for (size_t a = 0; a < dim; ++a) {
        Wide gap = Wide(rows[row][a]) - queries[query][a];
        for (size_t b = 0; b < a; ++b) gap -= factor[a * dim + b] * gaps[b];
        gaps[a] = gap / factor[a * dim + a];
        decays[row] += gaps[a] * gaps[a] / 2;
      }
    }
    const Wide least = *std::min_element(decays, decays + rows.count);
    Wide sum = 0;
    for (size_t row = 0; row < rows.count; ++row) {
      const double weight = state.points.weights.empty() ? 1 : state.points.weights[row];
      sum += weight * std::exp(static_cast<double>(least - decays[row]));
    }
    results[query] = finish == Finish::logarithm ? std::log(sum) + log_scale - least
                                                 : sum * std::exp(log_scale - least);
  }
  return results;
}

}  // namespace votefield
