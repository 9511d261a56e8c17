#include <algorithm>
#include <cmath>

#include "base/require.hpp"
#include "voting/few_pairs.hpp"
#include "voting/field_state.hpp"
#include "voting/kernel.hpp"

namespace votefield {
namespace {

Points sum_at(const Field& field, const Request& request, PointsView queries) {
  const Field::State& state = field.state();
  std::optional<Cloud> storage;
  const Cloud& cloud = state.adopt(queries, "queries", storage);
  if (request.payload == Payload::values) {
    if (auto few = sum_few_pairs(state, queries, request.finish)) return {std::move(*few), 1};
  }
  Points results{result_vector<double>(queries.count * request.outputs), request.outputs};
  sum_votes(state.voters, request, cloud, state.reuse ? &state.cover(request) : nullptr,
            results.values.data());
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

void require_no_overflow(PointsView results, double log_scale) {
  require(log_scale < 300 || Cloud(results).finite,
          "the result overflows, as the bandwidth is tiny for this dimension. Rescale the points, "
          "or for a density use log=True.");
}

Field::Field(PointsView points, const FieldOptions& options)
    : state_(std::make_shared<const State>(points, options)) {}

PointsView Field::points() const { return state_->points.all; }

Points Field::bandwidth() const { return state_->frame.matrix(); }

std::vector<double> density(const Field& field, PointsView queries) {
  const Request request = field.state().density_request(Payload::values, Finish::scaled);
  Points densities = sum_at(field, request, queries);
  require_no_overflow(densities, request.log_scale);
  return std::move(densities.values);
}

std::vector<double> log_density(const Field& field, PointsView queries) {
  return sum_at(field, field.state().density_request(Payload::values, Finish::logarithm), queries)
      .values;
}

Points density_gradient(const Field& field, PointsView queries) {
  const Request request = field.state().density_request(Payload::gradient, Finish::scaled);
  Points gradients = sum_at(field, request, queries);
  field.state().frame.restore_gradients(gradients);
  require_no_overflow(gradients, request.log_scale);
  return gradients;
}

Points mean_shift_vectors(const Field& field, PointsView queries) {
  const Field::State& state = field.state();
  require_mean_shift_kernel(state.voters.kernel);
  Points steps = sum_at(field, state.density_request(Payload::gradient, Finish::mean), queries);
  state.frame.restore_steps(steps);
  return steps;
}

}  // namespace votefield
