#include "motion/coarse_to_fine.hpp"

#include <cmath>

#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "motion/calibration.hpp"
#include "motion/filters.hpp"
#include "motion/relaxation.hpp"
#include "motion/seeds.hpp"
#include "motion/selection.hpp"
#include "motion/vector_votes.hpp"

namespace votefield::flow {
namespace {

using std::size_t;

// What is done at the finest level, the next, and all others.
struct Effort {
  int rounds, relaxations;
  float stiffness;
  /// The seeds' search radius, and the share of the frame that may get one.
  float search;
  double seeded;
};
constexpr Effort kEfforts[] = {
    {2, 2, 4.8f, 12, 0.04}, {3, 2, 3.2f, 36, 0.04}, {4, 3, 3.2f, 18, 0.6}};
// With no range given, a small frame's top level searches this far, in the frame's own pixels.
constexpr float kLeastReach = 72;
constexpr float kLongestSearch = 1000;
constexpr Index kSmallestHalved = 32;
// How far, round by round, a pixel looks for a neighbour's velocity: (dx, dy).
constexpr Index kLooks[][2] = {{4, 0}, {6, 6}, {2, 0}, {2, 2}};

int levels_for(Size size) {
  int levels = 1;
  for (; std::min(size.rows, size.columns) >= kSmallestHalved; size = size.halved()) ++levels;
  return levels;
}

class Descent {
 public:
  Descent(const FramePair& frames, const Reach& reach) : reach_(reach) {
    const Size size = size_of(frames.first);
    level_ = top_ = levels_for(size) - 1;
    const std::array<Scaling, 2> scalings = scalings_of(frames);
    both_ways(size, [&](size_t way) {
      pictures_[way] = pyramid(way ? frames.second : frames.first, scalings[way], top_ + 1);
    });
  }

  Verdict run() && {
    Progress progress(kEfforts[0].rounds + kEfforts[1].rounds / 3.0);
    for (; level_ >= 0; --level_) {
      enter_level();
      for (int round = 0; round < effort().rounds; ++round) {
        progress.next(std::ldexp(1.0, -2 * level_));
        choose_velocities(round);
        fit_and_vote(round);
      }
    }
    measure_misfits(ways_[0], work_[0]);
    restore_rival(ways_[0], work_[0]);
    measure_misfits(ways_[0], work_[0]);
    return judge(std::move(ways_[0]), ways_[1].flow, work_[0]);
  }

 private:
  // A thread for each way needs far fewer barriers than sharing out the rows.
  static void both_ways(Size size, const std::function<void(size_t)>& body) {
    constexpr Index kSmall = 40000;
    if (worker_count() == 2 || size.area() < kSmall) {
      parallel_for(2, [&](size_t way, size_t) { body(way); });
    } else {
      body(0), body(1);
    }
  }

  // The flow back only shows what is hidden, so at the finest level it takes seeds and neighbours,
  // and is not fitted.
  size_t fitted_ways() const { return level_ > 0 ? 2 : 1; }

  void for_fitted_ways(const std::function<void(size_t)>& body) const {
    fitted_ways() == 1 ? body(0) : both_ways(size(), body);
  }

  const Effort& effort() const { return kEfforts[std::min(level_, 2)]; }
  Size size() const { return pictures_[0][level_].size(); }
  Reach reach() const { return {std::ldexp(reach_[0], -level_), std::ldexp(reach_[1], -level_)}; }

  void enter_level() {
    both_ways(size(), [&](size_t way) {
      work_[way] = {};
      features_[way] = {};
      pictures_[way].resize(level_ + 1);
      features_[way] = Features(pictures_[way][level_]);
    });
    const Size here = size();
    both_ways(here, [&](size_t way) {
      Estimate& estimate = ways_[way];
      if (level_ == top_) {
        estimate = Estimate(here);
      } else {
        estimate.flow = enlarged(estimate.flow, here, 2);
        estimate.across = enlarged(estimate.across, here, 1);
        estimate.down = enlarged(estimate.down, here, 1);
        estimate.trust = Plane(here);
      }
      work_[way] = Workspace(here);
      estimate.picture = &pictures_[way][level_];
      compare(features_[way], features_[1 - way], estimate.frames);
      calibrate(estimate);
    });
  }

  void sow() {
    const bool top = level_ == top_;
    const Reach most = reach();
    const Index extents[2] = {size().rows, size().columns};
    std::array<std::int64_t, 2> search;
    for (size_t axis = 0; axis < 2; ++axis) {
      float radius = effort().search;
      if (top) {
        radius = std::isfinite(most[axis]) ? most[axis]
                                           : std::max(radius, std::ldexp(kLeastReach, -level_));
      }
      radius = std::min({radius, most[axis], static_cast<float>(extents[axis]), kLongestSearch});
      search[axis] = static_cast<std::int64_t>(std::ceil(radius));
    }
    sow_seeds(ways_[0], *ways_[1].picture, search, top ? 1 : effort().seeded, work_);
  }

  // Seeds wait for the first round, after which only what is really wrong fits badly.
  void choose_velocities(int round) {
    const bool sows = round == (level_ == top_ ? 0 : 1);
    both_ways(size(), [&](size_t way) {
      measure_misfits(ways_[way], work_[way]);
      const bool has_voted = round > 0 && way < fitted_ways();
      if (sows && !has_voted) copy(ways_[way].flow, work_[way].rival);
    });
    if (sows) sow();
    both_ways(size(), [&](size_t way) {
      try_neighbours(ways_[way], work_[way], sows || round > 0, kLooks[round][0], kLooks[round][1]);
    });
  }

  void fit(Estimate& estimate, Workspace& work, int round) const {
    if (level_ == 0) {
      // At coarse levels, what looks like noise is as often aliasing or a change of light.
      estimate.edge_clarity = 1 / std::sqrt(1 + estimate.frames.noise[0]);
      // Drift is slight here, and edges still have to be placed.
      estimate.blindness = {};
    }
    for (int step = 0; step < effort().relaxations; ++step) {
      relax(estimate, work, reach(), effort().stiffness / estimate.edge_clarity,
            round == 0 && level_ > 0);
    }
    if (level_ > 1 || round == 0) calibrate(estimate);
  }

  void fit_and_vote(int round) {
    const auto weigh = [&](size_t way) {
      update_trust(ways_[way], ways_[1 - way].flow, work_[way]);
    };
    for_fitted_ways(weigh);
    for_fitted_ways([&](size_t way) { fit(ways_[way], work_[way], round); });
    for_fitted_ways(weigh);
    for_fitted_ways(
        [&](size_t way) { follow_neighbours(ways_[way], work_[way], level_ > 0 || round == 0); });
  }

  const Reach reach_;
  int level_, top_;
  std::vector<Picture> pictures_[2];
  Features features_[2];
  Estimate ways_[2];
  Workspace work_[2];
};

}  // namespace

Verdict coarse_to_fine(const FramePair& frames, const Reach& reach) {
  return Descent(frames, reach).run();
}

}  // namespace votefield::flow
