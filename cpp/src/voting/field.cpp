#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "base/require.hpp"
#include "voting/field_state.hpp"
#include "voting/kernel.hpp"

namespace votefield {
namespace {

using std::size_t;

Points sum_at(const Field& field, const Request& request, PointsView queries) {
  const Field::State& state = field.state();
  std::optional<Cloud> storage;
  const Cloud& cloud = state.adopt(queries, "queries", storage);
  Points results{result_vector<double>(queries.count * request.outputs), request.outputs};
  static const Cover no_patches;
  const Cover* cover = nullptr;
  if (state.reuse) cover = request.values.data ? &no_patches : &state.cover(request);
  sum_votes(state.voters, request, cloud, cover, results.values.data());
  return results;
}

// Results can overflow only if the kernel's peak, or the values, are huge.
Points checked(Points results, double log_peak) {
  require(log_peak < 300 || Cloud(results).finite,
          "the result overflows, as the bandwidth is tiny for this dimension. Rescale the points, "
          "or for a density use log=True.");
  return results;
}

}  // namespace

Field::State::State(PointsView given, const FieldOptions& options)
    : points(given, options.weights),
      frame(points, options.bandwidth, options.kernel),
      voters(frame, options.kernel, frame.adopt(points.rows(), "points"), points.weights,
             points.total_weight),
      rtol(options.rtol),
      reuse(options.reuse) {
  require(rtol >= 0 && rtol < 1, "rtol must be at least 0 and below 1, got ", rtol, ".");
}

const Cloud& Field::State::adopt(PointsView queries, const char* name,
                                 std::optional<Cloud>& storage) const {
  const PointsView own = points.rows();
  const bool same =
      queries.data == own.data && queries.count == own.count && queries.dim == own.dim;
  return same ? voters.cloud : storage.emplace(frame.adopt(queries, name));
}

Request Field::State::density_request(Payload payload, Finish finish) const {
  // A mean's error is that of its numerator and its denominator, and a shear mixes the axes'
  // errors.
  const double share = payload == Payload::values ? 1 : frame.sheared() ? 0.25 : 0.5;
  Request request = request_for(voters, payload, finish, rtol * share);
  request.log_scale = -std::log(voters.total_weight) - frame.log_determinant() -
                      log_volume(voters.kernel, voters.dim());
  constexpr double kLogOfUnderflow = -746;
  if (finish == Finish::scaled) request.log_floor = kLogOfUnderflow - request.log_scale;
  return request;
}

const Cover& Field::State::cover(const Request& request) const {
  const double visits = request.payload == Payload::heading ? kTypicalSteps : 2;
  return covers_[static_cast<int>(request.payload)].get([&] {
    return make_cover(voters, request_for(voters, request.payload, request.finish, request.rtol),
                      visits);
  });
}

Field::Field(PointsView points, const FieldOptions& options)
    : state_(std::make_shared<const State>(points, options)) {}

PointsView Field::points() const { return state_->points.all; }

Points Field::bandwidth() const { return state_->frame.matrix(); }

std::vector<double> density(const Field& field, PointsView queries) {
  const Request request = field.state().density_request(Payload::values, Finish::scaled);
  return checked(sum_at(field, request, queries), request.log_scale).values;
}

std::vector<double> log_density(const Field& field, PointsView queries) {
  return sum_at(field, field.state().density_request(Payload::values, Finish::logarithm), queries)
      .values;
}

Points density_gradient(const Field& field, PointsView queries) {
  const Request request = field.state().density_request(Payload::gradient, Finish::scaled);
  Points gradients = sum_at(field, request, queries);
  field.state().frame.restore_gradients(gradients);
  return checked(std::move(gradients), request.log_scale);
}

Points mean_shift_vectors(const Field& field, PointsView queries) {
  const Field::State& state = field.state();
  require_mean_shift_kernel(state.voters.kernel);
  Points steps = sum_at(field, state.density_request(Payload::gradient, Finish::mean), queries);
  state.frame.restore_steps(steps);
  return steps;
}

Points vote(const Field& field, PointsView values, PointsView queries) {
  const Field::State& state = field.state();
  const size_t count = state.voters.count(), columns = values.dim;
  require(values.count == field.points().count && columns > 0, "values has shape (", values.count,
          ", ", columns, "), but needs one row for each of the ", field.points().count,
          " points and at least one column.");
  const Cloud range(values);
  if (!range.finite) require_finite(values, "values");

  // Each column is divided by its value of largest size. One of mixed signs gets a second column,
  // of sizes, as its gauge.
  Request request = state.density_request(Payload::values, Finish::scaled);
  std::vector<double> units(columns);
  std::vector<size_t> origins(columns);
  request.gauges.clear();
  double largest = 0;
  for (size_t c = 0; c < columns; ++c) {
    const double low = range.box.low[c], high = range.box.high[c];
    origins[c] = c;
    units[c] = high >= -low ? high : low;
    largest = std::max(largest, std::abs(units[c]));
    if (units[c] == 0) continue;
    const bool mixed = low < 0 && high > 0;
    request.gauges.push_back({mixed ? origins.size() : c, 0});
    if (mixed) origins.push_back(c);
  }
  const Buffer<double> scaled(count * origins.size());
  std::vector<double> totals(origins.size());
  parallel_for(origins.size(), [&](size_t channel, size_t) {
    const size_t c = origins[channel];
    const double unit = units[c] == 0 ? 1 : units[c];
    double total = 0;
    for (size_t row = 0; row < count; ++row) {
      double value = values[state.points.original_row(row)][c] / unit;
      if (!state.points.weights.empty()) value *= state.points.weights[row];
      total += scaled[channel * count + row] = channel < columns ? value : std::abs(value);
    }
    totals[channel] = total;
  });
  for (Request::Gauge& gauge : request.gauges) gauge.total = totals[gauge.channel];
  std::erase_if(request.gauges, [](const Request::Gauge& gauge) { return gauge.total == 0; });
  request.values = {scaled.data(), 1, count};
  request.value_columns = origins.size();
  request.outputs = columns;

  Points sums = sum_at(field, request, queries);
  for (size_t row = 0; row < queries.count; ++row) {
    for (size_t c = 0; c < columns; ++c) sums[row][c] *= units[c];
  }
  return checked(std::move(sums), request.log_scale + std::max(0.0, std::log(largest)));
}

}  // namespace votefield
