#include "motion/relaxation.hpp"

#include "base/parallel.hpp"

namespace votefield::flow {
namespace {

constexpr float kTautStrain = 0.014f, kLooseStrain = 0.2f;  // pixels
constexpr Index kSweeps = 5;
constexpr float kLongestStep = 0.85f;  // pixels; the frames are not linear any further
constexpr float kDamping = 0.01f, kBlind = 1000;
constexpr float kHeld = 1e8;  // the damping of an axis that must not move

// Each pass relaxes one colour of the chessboard and runs one row behind the last, so that rows are
// read from the cache. Bands first do the rows that need nothing from their neighbours, one fewer
// each pass, and then the wedges between. The result is that of whole passes, one after another.
void solve(Size size, LinkPlanes links, Equations equations, FlowPlanes step) {
  const Index passes = 2 * kSweeps;
  const auto wave = [&](Index begin, Index begin_drift, Index end, Index end_drift) {
    for (Index front = begin; front < end + 2 * passes; ++front) {
      for (Index pass = 0; pass < passes; ++pass) {
        const Index y = front - pass;
        if (y < begin + begin_drift * pass || y >= end + end_drift * pass) continue;
        relax_kernels().sweep(size.band(y, y + 1), static_cast<int>(pass), links, equations, step);
      }
    }
  };
  const Index bands = std::max<Index>(size.rows / (4 * passes), 1);
  const auto seam = [&](std::size_t i) { return size.rows * static_cast<Index>(i) / bands; };
  parallel_for(bands, [&](std::size_t i, std::size_t) {
    wave(seam(i), i > 0, seam(i + 1), seam(i + 1) < size.rows ? -1 : 0);
  });
  parallel_for(bands - 1,
               [&](std::size_t i, std::size_t) { wave(seam(i + 1), -1, seam(i + 1), 1); });
}

}  // namespace

void relax(Estimate& estimate, Workspace& work, const Reach& reach, float stiffness, bool loosely) {
  const Size size = estimate.size();
  const Equations equations = work.equations();
  const LinkPlanes links = {work.across_links.data(), work.down_links.data()};
  const FlowPlanes flow = estimate.flow, step = work.step;
  const Damping damping = {kBlind * estimate.blindness.xx + (reach[1] > 0 ? kDamping : kHeld),
                           kBlind * estimate.blindness.xy,
                           kBlind * estimate.blindness.yy + (reach[0] > 0 ? kDamping : kHeld)};

  size.for_bands([&](const Band& band) {
    relax_kernels().link(band, estimate.picture->color_planes(), estimate.edge_clarity, flow,
                         estimate.slopes(), stiffness, loosely ? kLooseStrain : kTautStrain, links);
  });
  size.for_bands([&](const Band& band) {
    compare_kernels().linearize(band, estimate.frames, flow, estimate.trust.data(), equations);
    relax_kernels().invert(band, links, flow, estimate.slopes(), damping, equations, step);
  });
  solve(size, links, equations, step);
  size.for_bands([&](const Band& band) {
    relax_kernels().advance(band, step.x, kLongestStep, reach[1], flow.x);
    relax_kernels().advance(band, step.y, kLongestStep, reach[0], flow.y);
  });
  estimate.flow.extend();
}

}  // namespace votefield::flow
