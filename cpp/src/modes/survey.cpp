#include "modes/survey.hpp"

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "modes/neighbours.hpp"
#include "voting/row_groups.hpp"

namespace votefield {
namespace {

using std::size_t;
using std::uint32_t;

// Fewer distinct points than this, if they are repeated, are categories.
constexpr size_t kFewestPlaces = 30;
constexpr size_t kManyPlaces = 200;
// A Gaussian this wide, in steps, leaves a ripple of under 0.2% on a lattice.
constexpr double kWidthOnLattice = 0.6;

double quantile(std::vector<double> values, double share) {
  const auto at = values.begin() + std::lround(share * (values.size() - 1));
  std::ranges::nth_element(values, at);
  return *at;
}

// Priority sampling (Duffield, Lund and Thorup): heavy rows are sure to be drawn, and light ones
// stand for those that were not, so `weights` is raised for them.
std::vector<uint32_t> draw_rows(size_t count, std::vector<double>& weights, size_t size,
                                const Census* census = nullptr) {
  std::vector<uint32_t> rows;
  std::vector<double> priorities(count), drawn;
  for (size_t row = 0; row < count; ++row)
    priorities[row] =
        priority(census ? census->rows[row] : row, weights.empty() ? 1 : weights[row]);
  const double bar = count > size ? quantile(priorities, (count - size - 1.0) / (count - 1)) : 0;
  for (size_t row = 0; row < count; ++row) {
    if (priorities[row] <= bar) continue;
    rows.push_back(row);
    if (!weights.empty()) drawn.push_back(std::max(weights[row], bar));
  }
  weights = std::move(drawn);
  return rows;
}

// The step that sorted values were rounded to, or zero. Fewer than five levels are categories.
double rounding_step(std::span<const double> sorted) {
  std::vector<double> gaps;
  for (size_t i = 1; i < sorted.size(); ++i) {
    if (sorted[i] > sorted[i - 1]) gaps.push_back(sorted[i] - sorted[i - 1]);
  }
  if (gaps.size() < 4 || gaps.size() + 1 == sorted.size()) return 0;
  const double step = quantile(gaps, 0.25);
  const size_t like =
      std::ranges::count_if(gaps, [&](double gap) { return std::abs(gap / step - 1) < 0.01; });
  return 2 * like > gaps.size() ? step : 0;
}

struct Column {
  /// A width that outliers do not change, if there is one; zero for a constant.
  double spread;
  /// One value fills much of it, as for flags and sparse counts. Neighbours then agree on it
  /// exactly, so that it has no local spread to measure.
  bool tied;
};

Column describe(std::span<const double> sorted) {
  const size_t tail = sorted.size() / 10, third = ceil_div(sorted.size(), 3);
  bool tied = sorted.size() == 1;
  for (size_t i = third; i < sorted.size(); ++i) tied |= sorted[i] == sorted[i - third];
  const double inner = sorted[sorted.size() - 1 - tail] - sorted[tail];
  return {tied ? sorted.back() - sorted.front() : inner, tied};
}

// Rescales the axes until the offsets from a point to its neighbours are alike along all of them.
// That measures the spread within clusters, where the overall spread measures their layout.
// Axes of zero spread are left out.
std::vector<double> local_spreads(PointsView distinct, std::vector<double> spreads) {
  constexpr size_t kMostRows = 1000, kRounds = 8;
  std::vector<double> unweighted;
  const Cloud few(distinct, draw_rows(distinct.count, unweighted, kMostRows));
  const PointsView rows = few.rows;
  const size_t dim = rows.dim, count = std::sqrt(rows.count);
  const double varying = dim - std::ranges::count(spreads, 0.0);
  std::vector<double> scale(dim);
  for (size_t round = 0; round < kRounds && varying > 1; ++round) {
    for (size_t k = 0; k < dim; ++k) scale[k] = spreads[k] > 0 ? 1 / spreads[k] : 0;
    const std::vector<Neighbour> near = nearest_strangers(rows, scale, count);
    std::vector<double> shares(dim);
    for (size_t row = 0; row < rows.count; ++row) {
      const std::span own(&near[row * count], count);
      double total = 0;
      for (const Neighbour& other : own) total += other.u;
      if (!std::isnormal(total)) continue;
      for (const Neighbour& other : own) {
        for (size_t k = 0; k < dim; ++k)
          shares[k] += std::pow((rows[other.row][k] - rows[row][k]) * scale[k], 2) / total;
      }
    }
    bool settled = true;
    for (size_t k = 0; k < dim; ++k) {
      // A column on which all neighbours agree must not shrink to nothing.
      const double factor = std::max(std::sqrt(shares[k] * varying / rows.count), 0.5);
      spreads[k] *= factor;
      settled &= spreads[k] == 0 || std::abs(factor - 1) < 0.02;
    }
    if (settled) break;
  }
  return spreads;
}

// Columns share a unit, so that distances keep their meaning, unless their local spreads say
// otherwise.
std::vector<double> choose_units(PointsView distinct, std::span<const Column> columns) {
  constexpr double kAlike = 3;
  const double widest = std::ranges::max(columns, {}, &Column::spread).spread;
  const std::vector shared(columns.size(), widest > 0 ? widest : 1);
  std::vector<double> common, own;
  double widest_free = 0;
  for (const auto& [spread, tied] : columns) {
    common.push_back(tied ? 0 : widest);
    own.push_back(tied ? 0 : spread);
    widest_free = std::max(widest_free, own.back());
  }
  if (widest_free == 0) return shared;
  common = local_spreads(distinct, std::move(common));
  std::erase(common, 0.0);
  const auto [least, most] = std::ranges::minmax(common);
  if (most <= kAlike * least && widest <= kAlike * kAlike * widest_free) return shared;
  own = local_spreads(distinct, std::move(own));
  for (size_t k = 0; k < own.size(); ++k) {
    if (columns[k].tied) own[k] = columns[k].spread > 0 ? columns[k].spread : widest;
  }
  return own;
}

// How often a point typically stands, leaving out the few that stand very often.
double typical_repeats(const RowGroups& groups) {
  if (groups.first_row.size() < kFewestPlaces) return 1;
  std::vector<double> repeats(groups.first_row.size());
  for (const uint32_t group : groups.group_of_row) ++repeats[group];
  return quantile(std::move(repeats), 0.9);
}

}  // namespace

double uniform_at(size_t row, size_t stream) {
  const auto hash = hash_of(2, [&](size_t k) { return std::uint64_t{k ? stream : row}; });
  return ((hash >> 12) + 0.5) * 0x1p-52;
}

Survey::Survey(const WeightedPoints& all, size_t size, const Census* census)
    : weights(all.weights) {
  const PointsView rows = all.rows();
  const std::vector<uint32_t> drawn = draw_rows(rows.count, weights, size, census);
  const size_t count = drawn.size(), dim = rows.dim;

  // Spreading rounded values over their cells leaves a sample like any other.
  points = {std::vector<double>(count * dim), dim};
  std::vector<double> sorted(count);
  std::vector<Column> columns;
  for (size_t k = 0; k < dim; ++k) {
    checkpoint();
    for (size_t i = 0; i < count; ++i) sorted[i] = rows[drawn[i]][k];
    std::ranges::sort(sorted);
    steps.push_back(rounding_step(sorted));
    columns.push_back(describe(sorted));
    for (size_t i = 0; i < count; ++i)
      points[i][k] =
          rows[drawn[i]][k] - sorted[count / 2] + steps[k] * (uniform_at(i, k + 1) - 0.5);
  }
  thinning = (census ? census->effective_count : effective_count(all)) /
             effective_count({points, given_weights()});
  const RowGroups equal = group_equal_rows(points);
  units = choose_units(Cloud(points, equal.first_row).rows, columns);
  for (size_t i = 0; i < count * dim; ++i) points.values[i] /= units[i % dim];
  for (size_t k = 0; k < dim; ++k) steps[k] /= units[k];

  const size_t places = equal.first_row.size();
  if (places == 1) return;
  noise = std::sqrt(typical_repeats(equal));

  const size_t neighbours = std::min<size_t>(places - 1, 10);
  const auto near =
      nearest_strangers(Cloud(points, equal.first_row).rows, std::vector(dim, 1.0), neighbours);
  for (size_t i = 0; i < near.size(); ++i)
    ties.emplace_back(equal.first_row[i / neighbours], equal.first_row[near[i].row]);

  // At this width a typical point gets about one vote besides its own.
  const size_t rank = std::clamp<size_t>(places / 6, 1, 4);
  std::vector<double> distances;
  for (size_t i = 0; i < places; ++i) distances.push_back(near[i * neighbours + rank - 1].u);
  finest = 0.4 * std::sqrt(quantile(distances, 0.5)) / std::pow(std::max(dim / 4.0, 1.0), 0.2);
  if (places < std::min(kFewestPlaces, count)) finest /= 4;
  // In a plane, the two dearest rungs add little. In space, clusters of ten points need them.
  if (dim <= 2 && places >= kManyPlaces) finest *= std::cbrt(4.0);
  finest = std::max({finest, kWidthOnLattice * std::ranges::min(steps), 1e-100});
}

std::vector<double> Survey::widths(double width) const {
  std::vector<double> result;
  for (const double step : steps) result.push_back(std::max(width, kWidthOnLattice * step));
  return result;
}

Field Survey::field(double width) const {
  return Field(points, {.bandwidth = widths(width), .weights = given_weights()});
}

}  // namespace votefield
