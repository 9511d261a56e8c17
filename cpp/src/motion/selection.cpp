#include "motion/selection.hpp"

#include "motion/filters.hpp"

namespace votefield::flow {
namespace {

// A candidate's mean misfit must be below both `most` and `ratio` times the current less `margin`.
struct Hurdle {
  float ratio, margin, most;
};

void average(const Plane& misfits, const Plane& means) {
  misfits.extend();
  filter(misfits, gaussian_taps(0.95f), means);
}

void take_best(Estimate& estimate, Workspace& work, const std::vector<FlowPlanes>& candidates,
               Hurdle hurdle) {
  const Size size = estimate.size();
  const Plane &misfits = work.scratch[0], &means = work.scratch[1];
  const FlowPlanes flow = estimate.flow, chosen = work.next;
  const float* current = work.mean_misfits.data();
  float* best = work.scratch[2].data();
  size.for_pixels([=](Index, Index, Index at) {
    best[at] = std::min(current[at] * hurdle.ratio - hurdle.margin, hurdle.most);
  });
  copy(estimate.flow, work.next);
  for (const FlowPlanes candidate : candidates) {
    size.for_bands([&](const Band& band) {
      compare_kernels().misfit(band, estimate.frames, candidate, flow, work.misfits.data(),
                               misfits.data());
    });
    average(misfits, means);
    size.for_bands([&](const Band& band) {
      compare_kernels().keep_better(band, means.data(), candidate, best, chosen);
    });
  }
  std::swap(estimate.flow, work.next);
  estimate.flow.extend();
}

}  // namespace

void measure_misfits(const Estimate& estimate, Workspace& work) {
  estimate.size().for_bands([&](const Band& band) {
    compare_kernels().misfit(band, estimate.frames, estimate.flow, {}, nullptr,
                             work.misfits.data());
  });
  average(work.misfits, work.mean_misfits);
}

void try_neighbours(Estimate& estimate, Workspace& work, bool with_rival, Index dx, Index dy) {
  std::vector<FlowPlanes> candidates;
  if (with_rival) candidates.push_back(work.rival);
  const Index stride = estimate.size().stride(), one = dy * stride + dx, turned = dx * stride - dy;
  for (const Index offset : {one, -one, turned, -turned}) {
    candidates.push_back({estimate.flow.x.data() + offset, estimate.flow.y.data() + offset});
  }
  take_best(estimate, work, candidates, {.ratio = 0.8f, .margin = 0.02f, .most = 1});
}

void restore_rival(Estimate& estimate, Workspace& work) {
  take_best(estimate, work, {work.rival}, {.ratio = 0.55f, .margin = 0.18f, .most = 0.11f});
}

}  // namespace votefield::flow
