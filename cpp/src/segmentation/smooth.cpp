#include "segmentation/smooth.hpp"

#include "base/progress.hpp"
#include "segmentation/plan.hpp"

namespace votefield {

using std::size_t;

Smoothed smooth(const Pixels& pixels, const SmoothOptions& options, bool with_positions,
                Crop* crop) {
  Progress progress(1);
  progress.next(0.02);
  Plan plan = plan_smoothing(pixels, options);
  plan.shift.crop = crop;
  const PerAxis<size_t> origin = crop ? crop->origin : PerAxis<size_t>{};
  progress.next(0.95);
  Planes moves;
  const Planes modes = joint_modes(plan.cells, plan.shift, with_positions ? &moves : nullptr);
  plan.cells = {};

  progress.next(0.03);
  const size_t size = pixels.lattice.size(), channels = pixels.channels, rank = pixels.rank;
  Smoothed result{{result_vector<double>(size * channels), channels},
                  {result_vector<double>(with_positions ? size * rank : 0), rank}};
  RunScratch<float> encoded(modes.channels);
  RunScratch<double> decoded(channels);
  pixels.lattice.parallel_runs(light_grain(channels), [&](const Run& run, size_t worker) {
    double* rows = decoded[worker];
    if (channels > modes.channels) pixels.read(run, rows);  // alpha passes through
    for (size_t c = 0; c < modes.channels; ++c) {
      std::copy_n(modes[c] + run.first, run.count, encoded[worker] + c * kRunLength);
    }
    plan.space->decode(encoded[worker], run.count, rows);
    for (size_t i = 0; i < run.count; ++i) {
      const size_t pixel = run.first + i;
      const bool present = pixels.present[pixel];
      for (size_t c = 0; c < channels; ++c) {
        result.values[pixel][c] = present ? rows[c * kRunLength + i] : kAbsent;
      }
      for (size_t k = 0, axis = 3 - rank; with_positions && k < rank; ++k, ++axis) {
        const auto start = static_cast<double>(origin[axis] + run.at[axis] + (axis == 2 ? i : 0));
        result.positions[pixel][k] = present ? start + moves[axis][pixel] : kAbsent;
      }
    }
  });
  return result;
}

Smoothed smooth(const ImageView& image, const SmoothOptions& options, bool with_positions) {
  return smooth(Pixels(image), options, with_positions, nullptr);
}

}  // namespace votefield
