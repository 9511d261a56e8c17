#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "base/require.hpp"
#include "voting/field_state.hpp"
#include "voting/kernel.hpp"

namespace votefield {
namespace {

using std::size_t;

struct Column {
  size_t index;
  double low, high;

  // Its value of largest size.
  double unit() const { return high >= -low ? high : low; }
};

class Votes {
 public:
  Votes(const Field::State& state, PointsView values, const Cloud& queries)
      : sums{result_vector<double>(queries.rows.count * values.dim), values.dim},
        state_(state),
        values_(values),
        queries_(queries),
        request_(state.density_request(Payload::values, Finish::scaled)) {}

  // Whether the column is better summed as a density of its own.
  bool goes_alone(const Column& column) const {
    const Voters& voters = state_.voters;
    // Shared sums are scaled afterwards, by which time a far vote may have underflowed.
    if (std::abs(column.unit()) > 1e30) return true;
    // On a line, stand-ins are for weights only.
    if (voters.kernel != Kernel::gaussian) return voters.dim() == 1;
    if (voters.dim() > kMaxGridDim) return false;
    // Where a column is zero, as a class's indicator is, its sum lies in the tails of its other
    // points. That is quick to find only without the zeros.
    size_t zeros = 0;
    for (size_t row = 0; row < values_.count; ++row) zeros += values_[row][column.index] == 0;
    return 16 * zeros > values_.count;
  }

  // Adds the density of the column's values of one sign, as weights.
  void add_alone(const Column& column, double sign) {
    std::vector<double> weights(state_.voters.count());
    for (size_t row = 0; row < weights.size(); ++row) {
      weights[row] = std::max(sign * values_[state_.points.original_row(row)][column.index], 0.0) *
                     weight(row);
    }
    if (std::ranges::max(weights) == 0) return;
    const WeightedPoints part(state_.voters.cloud.rows, weights);
    const Voters voters(state_.frame, state_.voters.kernel, Cloud(part.rows()), part.weights,
                        part.total_weight);
    Request request = request_;
    request.gauges = {{0, part.total_weight}};
    request.log_scale += std::log(part.unit);
    request.log_floor -= std::log(part.unit);
    const Buffer<double> results(sums.count());
    sum_votes(voters, request, queries_, nullptr, results.data());
    for (size_t row = 0; row < sums.count(); ++row) sums[row][column.index] += sign * results[row];
  }

  // Sums columns with each vote computed once. Each is divided by its unit, and one of mixed signs
  // gets a second channel, of sizes, as its gauge.
  void add_together(std::vector<Column> channels) {
    const size_t count = state_.voters.count(), columns = channels.size();
    Request request = request_;
    request.gauges.clear();
    for (size_t c = 0; c < columns; ++c) {
      const Column column = channels[c];
      const bool mixed = column.low < 0 && column.high > 0;
      request.gauges.push_back({mixed ? channels.size() : c, 0});
      if (mixed) channels.push_back(column);
    }
    const Buffer<double> scaled(count * channels.size());
    std::vector<double> totals(channels.size());
    parallel_for(channels.size(), [&](size_t c, size_t) {
      const double unit = channels[c].unit();
      double total = 0;
      for (size_t row = 0; row < count; ++row) {
        const double value =
            values_[state_.points.original_row(row)][channels[c].index] / unit * weight(row);
        total += scaled[c * count + row] = c < columns ? value : std::abs(value);
      }
      totals[c] = total;
    });
    for (Request::Gauge& gauge : request.gauges) gauge.total = totals[gauge.channel];
    std::erase_if(request.gauges, [](const Request::Gauge& gauge) { return gauge.total == 0; });
    request.values = {scaled.data(), 1, count};
    request.value_columns = channels.size();
    request.outputs = columns;

    const Buffer<double> results(sums.count() * columns);
    sum_votes(state_.voters, request, queries_, state_.reuse ? &kNoPatches : nullptr,
              results.data());
    parallel_ranges(sums.count(), ceil_div(1 << 16, columns), [&](size_t begin, size_t end) {
      for (size_t row = begin; row < end; ++row) {
        for (size_t c = 0; c < columns; ++c) {
          sums[row][channels[c].index] = results[row * columns + c] * channels[c].unit();
        }
      }
    });
  }

  double log_scale() const { return request_.log_scale; }

  Points sums;

 private:
  double weight(size_t row) const {
    return state_.points.weights.empty() ? 1 : state_.points.weights[row];
  }

  const Field::State& state_;
  PointsView values_;
  const Cloud& queries_;
  Request request_;
};

}  // namespace

Points vote(const Field& field, PointsView values, PointsView queries) {
  require(values.count == field.points().count && values.dim > 0, "values has shape (",
          values.count, ", ", values.dim, "), but needs one row for each of the ",
          field.points().count, " points and at least one column.");
  const Cloud range(values);
  if (!range.finite) require_finite(values, "values");
  std::optional<Cloud> storage;
  Votes votes(field.state(), values, field.state().adopt(queries, "queries", storage));

  Progress progress(values.dim);
  std::vector<Column> together;
  double largest = 1;
  for (size_t index = 0; index < values.dim; ++index) {
    checkpoint();
    const Column column{index, range.box.low[index], range.box.high[index]};
    largest = std::max(largest, std::abs(column.unit()));
    if (column.unit() == 0) continue;
    if (!votes.goes_alone(column)) {
      together.push_back(column);
      continue;
    }
    progress.next(1);
    if (column.high > 0) votes.add_alone(column, 1);
    if (column.low < 0) votes.add_alone(column, -1);
  }
  progress.rest();
  if (!together.empty()) votes.add_together(std::move(together));
  require_no_overflow(votes.sums, votes.log_scale() + std::log(largest));
  return std::move(votes.sums);
}

}  // namespace votefield
