#include "segmentation/joint_shift.hpp"

#include <cmath>

#include "base/progress.hpp"
#include "segmentation/window_kernels.hpp"
#include "votefield/mean_shift.hpp"

namespace votefield {
namespace {

using std::size_t;

// Distances in bandwidths.
constexpr float kGaussianEdge = 4;
constexpr float kFlatEdge = 1 - 5e-5f;  // a pixel exactly 1 away stays outside despite rounding
constexpr float kRest = 0.01f;

// Beyond these a bandwidth acts no differently, and its inverse would leave single precision.
double tamed(double bandwidth) { return std::clamp(bandwidth, 1e-2, 1e12); }

Buffer<float> interleaved(const Planes& cells, size_t stride) {
  Buffer<float> pixels(cells.lattice.size() * stride);
  parallel_ranges(cells.lattice.size(), light_grain(stride), [&](size_t begin, size_t end) {
    for (size_t cell = begin; cell < end; ++cell) {
      for (size_t c = 0; c < stride; ++c)
        pixels[cell * stride + c] = c < cells.channels ? cells[c][cell] : 0;
    }
  });
  return pixels;
}

// `moves` gets three arrays kRunLength apart.
bool climb_spectra(const Window& window, const Run& run, const Planes& modes, float* moves) {
  const size_t stride = window.pixel_stride;
  const Buffer<float> value(stride), scratch(stride);
  for (size_t i = 0; i < run.count; ++i) {
    std::copy_n(window.pixels + (run.first + i) * stride, stride, value.data());
    float moved[3] = {};
    if (window_kernels().climb_spectrum(window, run.at.data(), i, moved, value.data(),
                                        scratch.data()))
      return true;
    for (size_t c = 0; c < modes.channels; ++c) modes[c][run.first + i] = value[c];
    for (size_t axis = 0; axis < 3; ++axis) moves[axis * kRunLength + i] = moved[axis];
  }
  return false;
}

void confine(Window& window, const Crop& crop) {
  window.cropped = true;
  for (size_t axis = 0; axis < 3; ++axis) {
    const auto size = static_cast<size_t>(window.shape[axis]);
    const bool at_end = crop.origin[axis] + size == crop.whole_shape[axis];
    window.lowest[axis] = crop.origin[axis] == 0 ? -HUGE_VAL : window.radii[axis];
    window.highest[axis] = at_end ? HUGE_VAL : size - 1.0 - window.radii[axis];
  }
}

Run wanted_part(const Run& run, const Lattice& lattice, const Crop& crop) {
  const auto& [slices, rows, columns] = crop.wanted;
  const auto [z, y, x] = run.at;
  if (crop.strayed || z < slices.begin || z >= slices.end || y < rows.begin || y >= rows.end)
    return {};
  const size_t first = std::max(x, columns.begin), end = std::min(x + run.count, columns.end);
  return first < end ? lattice.run_at({z, y, first}, end - first) : Run{};
}

void climb(const Planes& cells, const JointShift& shift, const Planes& modes, const Planes* moves) {
  Window window{};
  window.image = cells.rows_at(0);
  Buffer<float> pixels;
  if (cells.channels > Window::kFewChannels) {
    window.pixel_stride = ceil_div(cells.channels, kVectorSlack) * kVectorSlack;
    pixels = interleaved(cells, window.pixel_stride);
    window.pixels = pixels.data();
  }
  window.gaussian = shift.kernel == Kernel::gaussian;
  const float edge = window.gaussian ? kGaussianEdge : kFlatEdge;
  window.squared_edge = edge * edge;
  window.max_steps = shift.max_steps;
  window.squared_rest = kRest * kRest;
  auto terms = static_cast<double>(cells.channels * std::min<size_t>(shift.max_steps, 100));
  for (size_t axis = 0; axis < 3; ++axis) {
    const double bandwidth = tamed(shift.bandwidths[axis]);
    const auto size = static_cast<double>(cells.lattice.shape[axis]);
    window.shape[axis] = static_cast<std::ptrdiff_t>(size);
    window.inverse_bandwidths[axis] = static_cast<float>(1 / bandwidth);
    window.radii[axis] = static_cast<float>(std::min(edge * bandwidth, size));
    terms *= std::min(2 * edge * bandwidth + 1, size);
  }
  if (shift.crop) {
    confine(window, *shift.crop);
    std::fill_n(modes[0], modes.channels * modes.stride, 0);
    if (moves) std::fill_n((*moves)[0], moves->channels * moves->stride, 0);
  }
  constexpr double kTermsPerTask = 2e7;
  const auto grain = static_cast<size_t>(std::min(kTermsPerTask / terms, 2.0 * kRunLength));

  Progress progress(static_cast<double>(cells.lattice.size()));
  RunScratch<float> scratch(3 + Window::kFewChannels);
  cells.lattice.parallel_runs(grain, [&](const Run& all, size_t worker) {
    const Run run = shift.crop ? wanted_part(all, cells.lattice, *shift.crop) : all;
    if (run.count == 0) return;
    float* paths = scratch[worker];
    bool strayed;
    if (window.pixels) {
      strayed = climb_spectra(window, run, modes, paths);
    } else {
      strayed = window_kernels().climb(window, run.at.data(), run.count, paths);
      modes.write(run, paths + 3 * kRunLength);
    }
    if (strayed) shift.crop->strayed = true;
    if (moves) moves->write(run, paths);
    progress.advance(static_cast<double>(run.count));
  });
}

// Once the pixels have left the lattice they are points like any others.
void blur(const Planes& cells, const JointShift& shift, const Planes& modes, const Planes* moves) {
  const Lattice& lattice = cells.lattice;
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < 3; ++axis) {
    if (lattice.shape[axis] > 1) axes.push_back(axis);
  }
  Points points{{}, axes.size() + cells.channels};
  points.values.reserve(lattice.size() * points.dim);
  for (size_t cell = 0; cell < lattice.size(); ++cell) {
    if (cell % (1 << 14) == 0) checkpoint();
    for (size_t c = 0; c < cells.channels; ++c) modes[c][cell] = kAbsent;
    for (size_t axis = 0; moves && axis < 3; ++axis) (*moves)[axis][cell] = 0;
    if (std::isnan(cells[0][cell])) continue;
    const PerAxis<size_t> at = lattice.position(cell);
    for (const size_t axis : axes) {
      points.values.push_back(static_cast<double>(at[axis]) / tamed(shift.bandwidths[axis]));
    }
    for (size_t c = 0; c < cells.channels; ++c) points.values.push_back(cells[c][cell]);
  }
  if (points.count() == 0) return;

  const Clusters clusters = blurring_mean_shift(
      Field(points, {.bandwidth = 1.0, .kernel = shift.kernel, .reuse = false}));
  for (size_t cell = 0, point = 0; cell < lattice.size(); ++cell) {
    if (cell % (1 << 14) == 0) checkpoint();
    if (std::isnan(cells[0][cell])) continue;
    const double* mode = clusters.modes[clusters.labels[point]];
    for (size_t k = 0; moves && k < axes.size(); ++k) {
      const double moved = (mode[k] - points[point][k]) * tamed(shift.bandwidths[axes[k]]);
      (*moves)[axes[k]][cell] = static_cast<float>(moved);
    }
    for (size_t c = 0; c < cells.channels; ++c)
      modes[c][cell] = static_cast<float>(mode[axes.size() + c]);
    ++point;
  }
}

}  // namespace

double window_reach(Kernel kernel, double bandwidth) {
  return (kernel == Kernel::gaussian ? kGaussianEdge : kFlatEdge) * tamed(bandwidth);
}

Planes joint_modes(const Planes& cells, const JointShift& shift, Planes* moves) {
  Planes modes(cells.lattice, cells.channels);
  if (moves) *moves = Planes(cells.lattice, 3);
  (shift.blurring ? blur : climb)(cells, shift, modes, moves);
  return modes;
}

}  // namespace votefield
