#include "segmentation/leaves.hpp"

#include <bit>
#include <cmath>

#include "base/require.hpp"
#include "segmentation/cells.hpp"

namespace votefield {
namespace {

using std::size_t;
using std::uint32_t;

constexpr size_t kPollEvery = 1 << 18;

Rows modes_of(const Planes& modes, const uint32_t* chosen, size_t first, size_t count,
              float* scratch) {
  if (!chosen) return modes.rows_at(first);
  const size_t absent = modes.lattice.size();  // the planes' slack is NaN
  for (size_t c = 0; c < modes.channels; ++c) {
    const float* plane = modes[c];
    for (size_t i = 0; i < count; ++i) {
      scratch[c * kRunLength + i] = plane[std::min<size_t>(chosen[first + i], absent)];
    }
  }
  return {scratch, kRunLength, modes.channels};
}

void sum_values(const Pixels& pixels, Regions& regions) {
  const size_t channels = pixels.channels;
  std::vector<double> rows(channels * kRunLength);
  pixels.lattice.for_each_run(0, pixels.lattice.size(), [&](const Run& run) {
    checkpoint();
    pixels.read(run, rows.data());
    for (size_t i = 0; i < run.count; ++i) {
      const std::int32_t label = regions.labels[run.first + i];
      if (label < 0) continue;
      ++regions.sizes[label];
      double* sums = regions.means[label];
      for (size_t c = 0; c < channels; ++c) sums[c] += rows[c * kRunLength + i];
    }
  });
}

// Sums of each leaf's values and of their squares.
Points sum_tones(const Pixels& pixels, std::span<const Interval> ranges, const Regions& regions) {
  constexpr double kFarOutside = 1e6;
  const size_t channels = pixels.compared_channels;
  Points tones{result_vector<double>(regions.sizes.size() * 2 * channels), 2 * channels};
  std::vector<double> rows(pixels.channels * kRunLength);
  pixels.lattice.for_each_run(0, pixels.lattice.size(), [&](const Run& run) {
    checkpoint();
    pixels.read(run, rows.data());
    const std::int32_t* labels = &regions.labels[run.first];
    for (size_t c = 0; c < channels; ++c) {
      const auto [low, high] = ranges[c % ranges.size()];
      const double gain = 1 / (high - low);
      double* values = &rows[c * kRunLength];
      for (size_t i = 0; i < run.count; ++i) {
        values[i] = std::min(std::max((values[i] - low) * gain, -kFarOutside), kFarOutside);
      }
    }
    for (size_t i = 0; i < run.count; ++i) {
      if (labels[i] < 0) continue;
      double* sums = tones[labels[i]];
      for (size_t c = 0; c < channels; ++c) {
        const double value = rows[c * kRunLength + i];
        sums[c] += value;
        sums[channels + c] += value * value;
      }
    }
  });
  return tones;
}

// Until they become shares, the floats hold the bits of whole numbers: their own stop at 2^24.
void count_bins(const std::vector<std::int32_t>& labels, const Appearance* bins,
                const uint32_t* chosen, const Buffer<Histogram>& counts) {
  for (size_t region = 0; region < counts.size(); ++region) {
    if (region % (kPollEvery / 16) == 0) checkpoint();
    counts[region] = {};
  }
  const auto increment = [](float& count) {
    count = std::bit_cast<float>(std::bit_cast<uint32_t>(count) + 1);
  };
  for (size_t pixel = 0; pixel < labels.size(); ++pixel) {
    if (pixel % kPollEvery == 0) checkpoint();
    if (labels[pixel] < 0) continue;
    const Appearance bin = bins[chosen ? chosen[pixel] : pixel];
    increment(counts[labels[pixel]].bins[bin.color]);
    increment(counts[labels[pixel]].bins[bin.texture]);
  }
}

}  // namespace

Links link_pixels(const Lattice& lattice, const Planes& modes, const uint32_t* chosen) {
  Links links{lattice.size(), {}};
  std::vector<size_t> axes;
  for (const size_t axis : {2, 1, 0}) {
    if (lattice.shape[axis] == 1) continue;
    axes.push_back(axis);
    links.axes.push_back({lattice.strides()[axis], Buffer<std::uint8_t>(lattice.size())});
  }
  RunScratch<float> here(modes.channels), there(modes.channels), scratch(1);
  lattice.parallel_runs(light_grain(modes.channels), [&](const Run& run, size_t worker) {
    const Rows own = modes_of(modes, chosen, run.first, run.count, here[worker]);
    for (size_t k = 0; k < axes.size(); ++k) {
      const size_t ahead = lattice.shape[axes[k]] - 1 - run.at[axes[k]];
      const size_t count = axes[k] == 2 ? std::min(run.count, ahead) : ahead > 0 ? run.count : 0;
      std::uint8_t* levels = &links.axes[k].levels[run.first];
      std::fill(levels + count, levels + run.count, Links::kNone);
      if (count == 0) continue;
      const Rows next =
          modes_of(modes, chosen, run.first + links.axes[k].stride, count, there[worker]);
      float* found = scratch[worker];
      pixel_kernels().link_levels(own, next, count, found);
      for (size_t i = 0; i < count; ++i) levels[i] = static_cast<std::uint8_t>(found[i]);
    }
  });
  return links;
}

std::uint8_t link_level(double distance) {
  return static_cast<std::uint8_t>(std::lround(kLevelsPerLog * std::log1p(kLinkGain * distance)));
}

Leaves describe_leaves(const Pixels& pixels, std::span<const Interval> ranges, Labelling labelling,
                       const Appearance* bins, const uint32_t* chosen) {
  const size_t count = labelling.count, channels = pixels.channels;
  const double bytes = static_cast<double>(count) * (4.0 * sizeof(Histogram) + 32.0 * channels);
  require(bytes <= physical_memory(), "image falls into ", count,
          " regions, too many for this machine's memory. Raise min_size or range_bandwidth.");
  Leaves leaves{{std::move(labelling.labels),
                 std::vector<std::int64_t>(count),
                 {result_vector<double>(count * channels), channels}},
                Buffer<Histogram>(count),
                {}};
  Regions& regions = leaves.regions;
  parallel_for(3, [&](size_t task, size_t) {
    if (task == 0) leaves.tones = sum_tones(pixels, ranges, regions);
    if (task == 1) sum_values(pixels, regions);
    if (task == 2) count_bins(regions.labels, bins, chosen, leaves.shares);
  });
  parallel_ranges(count, 1 << 12, [&](size_t begin, size_t end) {
    for (size_t region = begin; region < end; ++region) {
      const auto size = static_cast<double>(regions.sizes[region]);
      for (size_t c = 0; c < channels; ++c) regions.means[region][c] /= size;
      double *means = leaves.tones[region], *variances = means + pixels.compared_channels;
      for (size_t c = 0; c < pixels.compared_channels; ++c) {
        means[c] /= size;
        variances[c] = std::max(0.0, variances[c] / size - means[c] * means[c]);
      }
      const auto gain = static_cast<float>(1 / size);
      for (float& bin : leaves.shares[region].bins) {
        bin = gain * static_cast<float>(std::bit_cast<std::int32_t>(bin));
      }
    }
  });
  return leaves;
}

}  // namespace votefield
