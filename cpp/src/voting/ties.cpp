#include "voting/ties.hpp"

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "voting/row_sample.hpp"

namespace votefield {
namespace {

using std::size_t;
using std::uint32_t;

// The sum of `terms` over each group, or its size if there are none.
std::vector<double> group_sums(const RowGroups& groups, std::span<const double> terms) {
  std::vector<double> sums(groups.first_row.size());
  for (size_t row = 0; row < groups.group_of_row.size(); ++row) {
    sums[groups.group_of_row[row]] += terms.empty() ? 1 : terms[row];
  }
  return sums;
}

// The distinct values along one axis, in rising order.
struct Levels {
  // Each row stands `copies` times. Writes its level to its row of `ranks`.
  Levels(PointsView rows, std::span<const double> copies, size_t axis, double tolerance,
         Points& ranks) {
    const Cloud column(rows.count, 1, [&](size_t begin, size_t end, double* out) {
      for (size_t row = begin; row < end; ++row) *out++ = rows[row][axis];
    });
    const RowGroups groups = group_equal_rows(column.rows);
    std::vector<std::pair<double, uint32_t>> sorted;
    for (const uint32_t row : groups.first_row) sorted.emplace_back(rows[row][axis], sorted.size());
    size_t comparisons = 0;
    std::ranges::sort(sorted, [&](const auto& a, const auto& b) {
      if (++comparisons % (1 << 16) == 0) checkpoint();
      return a.first < b.first;
    });
    std::vector<uint32_t> level_of_group(sorted.size());
    for (const auto& [value, group] : sorted) {
      if (values.empty() || value - values.back() > tolerance) values.push_back(value);
      level_of_group[group] = values.size() - 1;
    }
    counts.resize(values.size());
    for (size_t row = 0; row < rows.count; ++row) {
      const uint32_t level = level_of_group[groups.group_of_row[row]];
      ranks[row][axis] = level;
      counts[level] += copies[row];
    }
  }

  // The distance to the nearest other level.
  double cell(size_t level) const {
    return std::min(level > 0 ? values[level] - values[level - 1] : HUGE_VAL,
                    level + 1 < values.size() ? values[level + 1] - values[level] : HUGE_VAL);
  }

  // The typical step of rounded values, or zero. Rounding makes the smallest gaps common: a quarter
  // or more are about alike, against one in twenty between values that fall anywhere.
  double step() const {
    constexpr double kCommon = 0.25, kAlike = 1.5;
    if (values.size() < 2) return 0;
    std::vector<std::pair<double, double>> gaps;
    const RowSample drawn(values.size() - 1, {}, 4096);
    for (const size_t level : drawn.rows) {
      gaps.emplace_back(values[level + 1] - values[level],
                        std::min(counts[level], counts[level + 1]));
    }
    const Quantiles sorted(std::move(gaps));
    return sorted.at(0.1 + kCommon) <= kAlike * sorted.at(0.1) ? sorted.at(0.5) : 0;
  }

  // About how many levels share the rows.
  double effective_count() const {
    double sum = 0, squares = 0;
    for (const double count : counts) sum += count, squares += count * count;
    return sum * sum / squares;
  }

  std::vector<double> values;
  std::vector<uint32_t> counts;
};

// The distinct rows of levels.
class Cells {
 public:
  static constexpr uint32_t kNone = ~0u;

  Cells(const Points& ranks, std::span<const double> copies_of_row)
      : groups(group_equal_rows(ranks)), copies(group_sums(groups, copies_of_row)), ranks_(ranks) {}

  size_t size() const { return copies.size(); }
  const double* levels(size_t cell) const { return ranks_[groups.first_row[cell]]; }

  // For each cell, the one a level higher along an axis, if it has rows.
  std::vector<uint32_t> next_along(size_t axis) const {
    const Cloud both(2 * size(), ranks_.dim, [&](size_t begin, size_t end, double* out) {
      for (size_t i = begin; i < end; ++i, out += ranks_.dim) {
        std::copy_n(levels(i % size()), ranks_.dim, out);
        out[axis] += i / size();
      }
    });
    std::vector<uint32_t> next = group_equal_rows(both.rows).group_of_row;
    next.erase(next.begin(), next.begin() + size());
    std::ranges::replace_if(next, [&](size_t cell) { return cell >= size(); }, kNone);
    return next;
  }

  RowGroups groups;
  std::vector<double> copies;

 private:
  const Points& ranks_;
};

// The variance of the cells' counts over their mean, from second differences along an axis. It is 1
// for independent rows, and k if each stands k times.
double dispersion(const Cells& cells, std::span<const uint32_t> next, const Levels& levels,
                  size_t axis, double step) {
  // The counts fade out towards both ends, where a sharp edge would pass for dispersion.
  constexpr double kFadingLevels = 16;
  const auto fade = [&](size_t cell) {
    const double level = cells.levels(cell)[axis];
    const double x =
        std::min({level, levels.values.size() - 1 - level, kFadingLevels}) / kFadingLevels;
    return x * x * (3 - 2 * x);
  };
  double total = 0, squares = 0;
  for (size_t cell = 0; cell < cells.size(); ++cell) {
    const double count = fade(cell) * cells.copies[cell];
    total += fade(cell) * count;
    squares += 6 * count * count;
    double lag = 0;
    for (size_t at = cell; lag < 2 && next[at] != Cells::kNone; at = next[at]) {
      const size_t level = cells.levels(at)[axis];
      const double unit = std::max(step, std::min(levels.cell(level), levels.cell(level + 1)));
      lag += std::max(1.0, std::round((levels.values[level + 1] - levels.values[level]) / unit));
      if (lag <= 2)
        squares += (lag == 1 ? -8 : 2) * count * fade(next[at]) * cells.copies[next[at]];
    }
  }
  return squares / (6 * total);
}

// Lowers each cell's copies to the number that rounding explains.
void drop_repeats(Cells& cells, std::span<const Levels> levels, std::span<const double> steps) {
  // With fewer levels, the density's own curvature would pass for dispersion.
  constexpr double kManyLevels = 32, kChanceDispersion = 1.3;
  std::vector<std::vector<uint32_t>> next(steps.size());
  std::vector<double> fullest(cells.size());
  for (size_t k = 0; k < steps.size(); ++k) {
    if (steps[k] > 0) next[k] = cells.next_along(k);
    for (size_t cell = 0; cell < next[k].size(); ++cell) {
      const size_t other = next[k][cell];
      if (other == Cells::kNone) continue;
      fullest[cell] = std::max(fullest[cell], cells.copies[other]);
      fullest[other] = std::max(fullest[other], cells.copies[cell]);
    }
  }
  // Rounding fills neighbouring cells about alike.
  for (size_t cell = 0; cell < cells.size(); ++cell) {
    cells.copies[cell] = std::min(cells.copies[cell], 2 * fullest[cell] + 1);
  }
  double repeats = HUGE_VAL;
  for (size_t k = 0; k < steps.size(); ++k) {
    if (steps[k] == 0 || levels[k].effective_count() < kManyLevels) continue;
    repeats = std::min(repeats, dispersion(cells, next[k], levels[k], k, steps[k]));
  }
  if (std::isinf(repeats) || repeats < kChanceDispersion) return;
  for (double& count : cells.copies) count = std::max(1.0, std::round(count / repeats));
}

}  // namespace

Untied undo_ties(const WeightedPoints& points, std::span<const double> tolerances) {
  // Only this first grouping reads every row.
  const size_t count = points.rows().count, dim = points.all.dim;
  const RowGroups equal = group_equal_rows(points.rows());
  const std::vector<double> copies = group_sums(equal, {});
  const Cloud distinct(points.rows(), equal.first_row);

  Untied untied{{{}, dim}, {}, {}};
  Points ranks{result_vector<double>(copies.size() * dim), dim};
  std::vector<Levels> levels;
  for (size_t k = 0; k < dim; ++k) {
    const Levels& along = levels.emplace_back(distinct.rows, copies, k, tolerances[k], ranks);
    untied.steps.push_back(along.values.size() < count ? along.step() : 0);
  }
  Cells cells(ranks, copies);
  std::vector<double> mean_weights;
  if (!points.weights.empty()) {
    mean_weights = group_sums(cells.groups, group_sums(equal, points.weights));
    for (size_t cell = 0; cell < cells.size(); ++cell) mean_weights[cell] /= cells.copies[cell];
  }
  if (cells.size() < count) drop_repeats(cells, levels, untied.steps);

  std::vector<size_t> starts{0};
  for (const size_t kept : cells.copies) starts.push_back(starts.back() + kept);
  untied.rows.values = result_vector<double>(starts.back() * dim);
  if (!mean_weights.empty()) untied.weights.resize(starts.back());
  parallel_ranges(cells.size(), std::max<size_t>(1, (cells.size() << 14) / starts.back()),
                  [&](size_t begin, size_t end) {
                    for (size_t cell = begin; cell < end; ++cell) {
                      const double *point = distinct.rows[cells.groups.first_row[cell]],
                                   *at = cells.levels(cell);
                      const double key = hash_of(dim, [&](size_t k) { return at[k]; }) >> 12;
                      const size_t kept = starts[cell + 1] - starts[cell];
                      double* out = untied.rows[starts[cell]];
                      for (size_t k = 0; k < dim; ++k) {
                        const double width = untied.steps[k] > 0 ? levels[k].cell(at[k]) : 0;
                        for (size_t i = k; i < kept * dim; i += dim)
                          out[i] = point[k] + width * (noise(key, i) - 0.5);
                      }
                      if (!mean_weights.empty())
                        std::fill_n(&untied.weights[starts[cell]], kept, mean_weights[cell]);
                    }
                  });
  return untied;
}

}  // namespace votefield
