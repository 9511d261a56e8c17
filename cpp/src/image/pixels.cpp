#include "image/pixels.hpp"

#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "base/limits.hpp"
#include "base/require.hpp"

namespace votefield {
namespace {

using std::size_t;

constexpr size_t kMaxChannels = 4096;
constexpr double kMaxMagnitude = 1e290;  // sums and differences stay finite
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr Interval kEmpty = {kInfinity, -kInfinity};

void widen(Interval& range, const Interval& other) {
  range = {std::min(range.first, other.first), std::max(range.second, other.second)};
}

Interval widest(const std::vector<Interval>& ranges, size_t begin, size_t end) {
  Interval range = kEmpty;
  for (size_t i = begin; i < end; ++i) widen(range, ranges[i]);
  return range;
}

Interval extremes_of(const double* values, const std::uint8_t* present, size_t count) {
  std::array<Interval, 4> ranges = {kEmpty, kEmpty, kEmpty, kEmpty};  // four independent chains
  for (size_t i = 0; i < count; i += 4) {
    for (size_t j = 0; j < 4; ++j) {
      if (i + j < count && present[i + j]) widen(ranges[j], {values[i + j], values[i + j]});
    }
  }
  for (const Interval& range : ranges) widen(ranges[0], range);
  return ranges[0];
}

// An end of `extremes` is dropped if it is further from the bulk of `sample` than that is wide.
Interval without_outliers(std::vector<double>& sample, Interval extremes) {
  const auto tail = static_cast<std::ptrdiff_t>(sample.size() / 1000 + 1);
  std::partial_sort(sample.begin(), sample.begin() + tail, sample.end());
  const double low = sample[tail - 1];
  std::partial_sort(sample.begin(), sample.begin() + tail, sample.end(), std::greater());
  const double high = sample[tail - 1], width = high - low;
  if (width == 0) return extremes;
  return {extremes.first < low - width ? low : extremes.first,
          extremes.second > high + width ? high : extremes.second};
}

}  // namespace

Pixels::Pixels(const ImageView& image, const char* name)
    : rank(image.shape.size()),
      channels(image.channels),
      compared_channels(image.color == Color::bands ? channels : 3),
      image_(image) {
  require(rank == 2 || rank == 3, name, " must have 2 or 3 axes besides its channels, got ", rank,
          ".");
  require(channels >= 1 && channels <= kMaxChannels, name, " must have from 1 to ", kMaxChannels,
          " channels, got ", channels, ".");
  require(image.color != Color::rgb || channels == 3, "color \"rgb\" needs 3 channels, but ", name,
          " has ", channels, ".");
  require(image.color != Color::rgba || channels == 4, "color \"rgba\" needs 4 channels, but ",
          name, " has ", channels, ".");
  require(image.strides.empty() || image.strides.size() == rank + 1, name,
          " needs one stride an axis and one for its channels.");
  const double size =
      std::accumulate(image.shape.begin(), image.shape.end(), 1.0, std::multiplies());
  require(size > 0, name, " has no pixels: one of its axes is empty.");
  require(size <= kMaxPixels, name, " has ", size, " pixels, and the limit is 2^30.");
  constexpr double kLeastBytesPerValue = 8;
  require(size * static_cast<double>(channels) * kLeastBytesPerValue <= 4 * physical_memory(), name,
          " has ", size, " pixels of ", channels, " channels, too many for this machine's memory.");

  lattice.shape = {1, 1, 1};
  std::ranges::copy(image.shape, lattice.shape.end() - rank);
  if (image.strides.empty()) {
    for (size_t axis = 0; axis < 3; ++axis) {
      strides_[axis] = static_cast<std::ptrdiff_t>(lattice.strides()[axis] * channels);
    }
  } else {
    std::copy_n(image.strides.begin(), rank, strides_.end() - rank);
    channel_stride_ = image.strides.back();
  }
  survey(name);
}

void Pixels::read(const Run& run, double* rows) const {
  std::ptrdiff_t offset = 0;
  for (size_t axis = 0; axis < 3; ++axis) {
    offset += static_cast<std::ptrdiff_t>(run.at[axis]) * strides_[axis];
  }
  const auto count = static_cast<std::ptrdiff_t>(run.count);
  const std::ptrdiff_t step = strides_[2];
  std::visit(
      [&](const auto* data) {
        for (size_t c = 0; c < channels; ++c, offset += channel_stride_, rows += kRunLength) {
#pragma GCC unroll 4
          for (std::ptrdiff_t i = 0; i < count; ++i) {
            rows[i] = static_cast<double>(data[offset + i * step]);
          }
        }
      },
      image_.data);
}

void Pixels::survey(const char* name) {
  present = Buffer<std::uint8_t>(lattice.size());
  RunScratch<double> scratch(channels);
  std::vector<std::vector<Interval>> ranges(worker_count(), std::vector(channels, kEmpty));
  std::vector<size_t> counts(worker_count());
  lattice.parallel_runs(light_grain(channels), [&](const Run& run, size_t worker) {
    double* rows = scratch[worker];
    read(run, rows);
    const size_t count = run.count;
    std::uint8_t* here = &present[run.first];
    std::fill_n(here, count, 1);
    if (const std::uint8_t* valid = image_.valid) {
      for (size_t i = 0; i < count; ++i) here[i] = valid[run.first + i] != 0;
    }
    if (image_.color == Color::rgba) {
      for (size_t i = 0; i < count; ++i) here[i] &= rows[3 * kRunLength + i] != 0;
    }
    for (size_t c = 0; is_floating() && c < channels; ++c) {
      for (size_t i = 0; i < count; ++i) here[i] &= std::isfinite(rows[c * kRunLength + i]);
    }
    counts[worker] += std::accumulate(here, here + count, 0u);
    for (size_t c = 0; c < channels; ++c) {
      widen(ranges[worker][c], extremes_of(rows + c * kRunLength, here, count));
    }
  });
  present_count = std::accumulate(counts.begin(), counts.end(), size_t{0});
  extremes_.assign(channels, kEmpty);
  for (const auto& seen : ranges) {
    for (size_t c = 0; c < channels; ++c) widen(extremes_[c], seen[c]);
  }
  const auto [low, high] = extremes(0, channels);
  require(std::max(-low, high) <= kMaxMagnitude, name, " has values from ", low, " to ", high,
          ", and the limit is ", kMaxMagnitude,
          " in size. Scale them, or mask or fill missing data.");
}

Interval Pixels::extremes(size_t begin, size_t end) const {
  const Interval range = widest(whole ? whole->extremes : extremes_, begin, end);
  return range == kEmpty ? Interval{0, 0} : range;
}

Interval Pixels::extremes_of_objects(size_t begin, size_t end) const {
  if (whole) return widest(whole->extremes_of_objects, begin, end);
  RunScratch<double> scratch(channels);
  std::vector<Interval> ranges(worker_count(), kEmpty);
  const auto visit = [&](const Run& run, size_t worker) {
    read(run, scratch[worker]);
    const std::uint8_t* here = &present[run.first];
    Interval range = kEmpty;
    for (size_t c = begin; c < end; ++c) {
      const double* values = scratch[worker] + c * kRunLength;
      for (size_t i = 0; i + 2 < run.count; ++i) {
        if (!here[i] || !here[i + 1] || !here[i + 2]) continue;
        const auto [low, high] = std::minmax({values[i], values[i + 1], values[i + 2]});
        widen(range, {high, low});
      }
    }
    widen(ranges[worker], range);
  };
  lattice.parallel_runs(light_grain(channels), [&](const Run& run, size_t worker) {
    visit(run, worker);
    // Three in a row may also lie across the run's end.
    const size_t last = run.at[2] + run.count, from = last - std::min<size_t>(last, 2);
    visit(lattice.run_at({run.at[0], run.at[1], from}, std::min(last + 2, lattice.shape[2]) - from),
          worker);
  });
  return widest(ranges, 0, ranges.size());
}

std::vector<size_t> range_samples(const Lattice& lattice) {
  constexpr size_t kSamples = 4096;
  const size_t stretch = ceil_div(lattice.size(), kSamples);
  std::vector<size_t> pixels;
  for (size_t n = 0; n < lattice.size() / stretch; ++n) {
    const size_t pixel = n * stretch + scattered(n, stretch);
    if (lattice.position(pixel)[2] + 3 <= lattice.shape[2]) pixels.push_back(pixel);
  }
  return pixels;
}

std::vector<std::vector<double>> Pixels::sample(size_t groups) const {
  const size_t width = compared_channels / groups;
  std::vector<std::vector<double>> samples(groups);
  std::vector<double> rows(channels * kRunLength);
  for (const size_t pixel : whole ? whole->range_samples : range_samples(lattice)) {
    // The median of three pixels in a row is seldom a hot one, however many there are.
    if (std::count(&present[pixel], &present[pixel] + 3, 0)) continue;
    read({lattice.position(pixel), pixel, 3}, rows.data());
    for (size_t c = 0; c < compared_channels; ++c) {
      const double* three = &rows[c * kRunLength];
      const auto [low, high] = std::minmax(three[0], three[1]);
      samples[c / width].push_back(std::clamp(three[2], low, high));
    }
  }
  return samples;
}

std::vector<Interval> Pixels::usual_ranges(size_t groups, bool with_objects) const {
  constexpr size_t kFewestSamples = 100;
  const size_t width = compared_channels / groups;
  std::vector<std::vector<double>> samples = sample(groups);
  std::vector<Interval> ranges(groups);
  for (size_t group = 0; group < groups; ++group) {
    const size_t begin = group * width, end = begin + width;
    const Interval all = extremes(begin, end);
    ranges[group] =
        samples[group].size() < kFewestSamples ? all : without_outliers(samples[group], all);
    if (with_objects && ranges[group] != all) widen(ranges[group], extremes_of_objects(begin, end));
  }
  return ranges;
}

}  // namespace votefield
