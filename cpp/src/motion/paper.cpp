#include "motion/paper.hpp"

#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "matching/match.hpp"
#include "motion/vector_votes.hpp"
#include "motion/velocity_votes.hpp"

namespace votefield::flow {
namespace {

// The paper gives neither.
constexpr Index kWindow = 9, kVoterRadius = 10;

// Along each row, a column of voters joins and another leaves at every pixel.
void keep_densest(const Matches& found, const MatchOptions& options, Estimate& estimate,
                  Verdict& verdict) {
  const Size size = estimate.size();
  Progress progress(static_cast<double>(size.rows));
  parallel_for(size.rows, [&](std::size_t row, std::size_t) {
    const auto y = static_cast<Index>(row);
    VelocityVotes votes(found, options.search);
    const auto cast_column = [&](Index x, double vote) {
      for (Index r = y - kVoterRadius; r <= y + kVoterRadius; ++r) {
        if (size.holds(r, x)) votes.cast(r * size.columns + x, [vote](float) { return vote; });
      }
    };
    for (Index x = -kVoterRadius; x < size.columns; ++x) {
      if (x % 64 == 0) checkpoint();
      cast_column(x + kVoterRadius, 1);
      cast_column(x - kVoterRadius - 1, -1);
      const Index peak = x < 0 ? -1 : votes.densest(y * size.columns + x, -2);
      if (peak < 0) continue;
      estimate.flow.x.row(y)[x] = found.displacements[2 * peak];
      estimate.flow.y.row(y)[x] = found.displacements[2 * peak + 1];
      estimate.trust.row(y)[x] = 1;
      verdict.confidence.row(y)[x] = std::max(found.scores[peak], 0.0f);
    }
    progress.advance(1);
  });
  estimate.flow.extend();
}

}  // namespace

Verdict as_in_paper(const FramePair& frames, const std::array<std::int64_t, 2>& search) {
  const Size size = size_of(frames.first);
  const MatchOptions options = {
      .window = {std::min(kWindow, size.rows), std::min(kWindow, size.columns)},
      .search = {std::min<Index>(search[0], size.rows), std::min<Index>(search[1], size.columns)},
      .peaks = std::nullopt};
  Progress progress(3);
  progress.next(1);
  const Matches found = match(frames, options);
  const std::vector<Picture> pictures = pyramid(frames.first, scalings_of(frames)[0], 1);
  Estimate estimate(size);
  estimate.picture = &pictures[0];
  Verdict verdict = {{}, Flow(size), Flow(size), Plane(size), Plane(size)};
  progress.rest();
  keep_densest(found, options, estimate, verdict);
  Workspace work(size);
  climb_to_modes(estimate, work);
  verdict.flow = std::move(estimate.flow);
  return verdict;
}

}  // namespace votefield::flow
