#include "modes/significance.hpp"

#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "modes/principal_axes.hpp"
#include "voting/field_state.hpp"

// The largest of m chance prominences grows as sqrt(2 ln m), and faster along a curve, which one
// gap cuts in two, than in a sheet, where a way round is nearly always left. The constants are set
// by simulation; the benchmark `clustering` counts the single blobs that get past them.

namespace votefield {
namespace {

using std::size_t;

constexpr double kLeastProminence = 1.6;
constexpr double kFasterOnCurve = 0.9;
// Points that are plainly not one convex blob need less evidence of being several.
constexpr double kReliefIfBent = 1.35;

// How wide a pass is: 0 on a curve, 1 in a sheet or between long edges. It is the variance of the
// points round the saddle that is not along their main direction.
double breadth_of(const Survey& survey, const Rung& rung) {
  constexpr double kWindow = 3, kBroad = 0.5;  // in bandwidths; in the window's variance
  Points offsets = survey.points;
  std::vector<double> votes(offsets.count());
  for (size_t row = 0; row < votes.size(); ++row) {
    for (size_t k = 0; k < offsets.dim; ++k) {
      offsets[row][k] = (offsets[row][k] - rung.saddle[k]) / (kWindow * rung.width);
      votes[row] += offsets[row][k] * offsets[row][k];
    }
  }
  const double nearest = std::ranges::min(votes);
  for (size_t row = 0; row < votes.size(); ++row)
    votes[row] = survey.weight(row) * std::exp((nearest - votes[row]) / 2);
  const PrincipalAxes axes = principal_axes(offsets, votes, 1);
  if (axes.variances.empty()) return 0;
  return std::clamp((axes.total_variance - axes.variances[0]) / kBroad, 0.0, 1.0);
}

// A Gaussian or a uniform convex blob is log-concave at any bandwidth: midway between two points,
// its density is at least their geometric mean. Returns whether it is clearly less for many pairs.
bool is_bent_at(const Survey& survey, double width) {
  constexpr size_t kPairs = 2000;
  constexpr double kManyPairs = 0.06,
                   kClearlyLess = 1.06;  // 3 deviations, in square roots of votes
  const PointsView rows = survey.points;
  Points places{{}, rows.dim};
  std::vector<double> own_votes;
  for (size_t pair = 0; pair < kPairs; ++pair) {
    const size_t a = uniform_at(0, pair + 1) * rows.count, b = uniform_at(1, pair + 1) * rows.count;
    for (const double share : {0.0, 1.0, 0.5}) {
      for (size_t k = 0; k < rows.dim; ++k)
        places.values.push_back(std::lerp(rows[a][k], rows[b][k], share));
    }
    own_votes.insert(own_votes.end(), {survey.weight(a), survey.weight(b), 0});
  }
  const Field field = survey.field(width);
  const Voters& voters = field.state().voters;
  std::vector<double> sums(places.count());
  Request request = request_for(voters, Payload::values, Finish::scaled, 1e-3);
  request.log_floor = -10;
  sum_votes(voters, request, field.state().frame.adopt(places, "points"), nullptr, sums.data());

  double vote = 0;
  for (size_t row = 0; row < rows.count; ++row)
    vote += std::pow(survey.weight(row) * survey.noise, 2) / voters.total_weight;
  const auto root = [&](size_t i) {
    return std::sqrt(std::max(sums[i] - own_votes[i], 0.0) / vote);
  };
  size_t sagging = 0;
  for (size_t i = 0; i < sums.size(); i += 3)
    sagging += std::sqrt(root(i) * root(i + 1)) - root(i + 2) > kClearlyLess;
  return sagging > kManyPairs * kPairs;
}

}  // namespace

bool has_significant_valley(const Survey& survey, std::span<const Rung> rungs) {
  bool enough_if_bent = false;
  for (const Rung& rung : rungs) {
    if (rung.splits.empty() || rung.splits[0].is_stray()) continue;
    checkpoint();
    const double luck = std::sqrt(2 * std::log(rung.splits.size() + 0.5));
    const double excess = rung.splits[0].prominence - kLeastProminence - luck;
    if (excess < -kReliefIfBent) continue;
    const double breadth = breadth_of(survey, rung);
    const double margin = excess - kFasterOnCurve * luck * (1 - breadth);
    if (margin > 0) return true;
    enough_if_bent |= margin + kReliefIfBent * breadth > 0;
  }
  return enough_if_bent && std::ranges::any_of(rungs, [&](const Rung& rung) {
           return is_bent_at(survey, rung.width);
         });
}

}  // namespace votefield
