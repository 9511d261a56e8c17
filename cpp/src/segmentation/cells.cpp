#include "segmentation/cells.hpp"

#include "base/progress.hpp"

namespace votefield {
namespace {

using std::size_t;

void read_present(const Pixels& pixels, const Run& run, double* rows) {
  pixels.read(run, rows);
  if (pixels.present_count == pixels.lattice.size()) return;
  for (size_t i = 0; i < run.count; ++i) {
    if (pixels.present[run.first + i]) continue;
    for (size_t c = 0; c < pixels.channels; ++c) rows[c * kRunLength + i] = kAbsent;
  }
}

// Adds a run of pixels to their cells. The first of those is at index 0 of `sums` and `counts`.
void add_to_cells(const Pixels& pixels, const Run& run, size_t step, double* rows, double* sums,
                  double* counts) {
  pixels.read(run, rows);
  const std::uint8_t* present = &pixels.present[run.first];
  size_t begin = 0, end = step - run.at[2] % step;
  for (size_t cell = 0; begin < run.count; ++cell, begin = end, end += step) {
    const size_t stop = std::min(end, run.count);
    unsigned count = 0;
    for (size_t i = begin; i < stop; ++i) count += present[i];
    counts[cell] += count;
    for (size_t c = 0; c < pixels.compared_channels; ++c) {
      double sum = 0;
      for (size_t i = begin; i < stop; ++i) sum += present[i] ? rows[c * kRunLength + i] : 0;
      sums[c * kRunLength + cell] += sum;
    }
  }
}

// `means` has an array for each channel, one for counts, and again one for each channel.
void average_cells(const Pixels& pixels, const PerAxis<size_t>& steps, const Run& cells,
                   double* means) {
  double* counts = means + pixels.channels * kRunLength;
  for (size_t c = 0; c <= pixels.channels; ++c) std::fill_n(means + c * kRunLength, cells.count, 0);
  const Lattice& lattice = pixels.lattice;
  const auto span = [&](size_t axis, size_t count) {
    return std::pair(cells.at[axis] * steps[axis],
                     std::min(lattice.shape[axis], (cells.at[axis] + count) * steps[axis]));
  };
  const auto [left, right] = span(2, cells.count);
  for (auto [z, back] = span(0, 1); z < back; ++z) {
    for (auto [y, bottom] = span(1, 1); y < bottom; ++y) {
      if (y % 16 == 15) checkpoint();
      const Run row = lattice.run_at({z, y, left}, right - left);
      lattice.for_each_run(row.first, row.first + row.count, [&](const Run& run) {
        const size_t cell = run.at[2] / steps[2] - cells.at[2];
        add_to_cells(pixels, run, steps[2], counts + kRunLength, means + cell, counts + cell);
      });
    }
  }
  for (size_t c = 0; c < pixels.compared_channels; ++c) {
    for (size_t i = 0; i < cells.count; ++i) means[c * kRunLength + i] /= counts[i];
  }
}

// Chooses among the cells around each pixel of a run. Names count those cells in row-major order.
class CellChooser {
 public:
  CellChooser(const PerAxis<size_t>& steps, const Planes& modes) : steps_(steps), modes_(modes) {}

  void choose(const Run& run, Rows values, std::uint32_t* chosen) {
    lay_out_columns(run);
    best_.assign(kRunLength, std::numeric_limits<float>::infinity());
    names_.assign(kRunLength, -1);
    PerAxis<size_t> row_starts[3];
    for (size_t dz = 0; dz < 3; ++dz) {
      for (size_t dy = 0; dy < 3; ++dy) {
        const size_t z = run.at[0] / steps_[0] + dz - 1, y = run.at[1] / steps_[1] + dy - 1;
        if (!offered(0, dz, z) || !offered(1, dy, y)) continue;
        row_starts[dz][dy] = modes_.lattice.run_at({z, y, 0}, 0).first;
        const float spread =
            kOwnSpread + squared_gap(0, run.at[0], dz) + squared_gap(1, run.at[1], dy);
        try_row(run, values, row_starts[dz][dy], spread, 3 * dz + dy);
      }
    }
    for (size_t i = 0; i < run.count; ++i) {
      const auto name = static_cast<int>(names_[i]);
      chosen[i] = name < 0 ? kNoCell
                           : static_cast<std::uint32_t>(row_starts[name / 9][name / 3 % 3] +
                                                        columns_[i + name % 3 * steps_[2]]);
    }
  }

 private:
  // Added to the squared distance from a cell's centre, in cells.
  static constexpr float kOwnSpread = 0.25f;

  // `side` is 0 for the cell before the pixel's own, 1 for that, and 2 for the one after.
  bool offered(size_t axis, size_t side, size_t cell) const {
    return side == 1 || (steps_[axis] > 1 && cell < modes_.lattice.shape[axis]);
  }

  float squared_gap(size_t axis, size_t pixel, size_t side) const {
    const float within =
        (static_cast<float>(pixel % steps_[axis]) + 0.5f) / static_cast<float>(steps_[axis]);
    const float gap = within + 0.5f - static_cast<float>(side);
    return gap * gap;
  }

  // The cell of every column from one step before the run to one step after it.
  void lay_out_columns(const Run& run) {
    const size_t step = steps_[2], width = run.count + 2 * step;
    columns_.resize(width);
    size_t cell = run.at[2] / step - 1, within = run.at[2] % step;
    for (size_t& column : columns_) {
      column = cell;
      if (++within == step) within = 0, ++cell;
    }
    for (size_t side = 0; side < 3; ++side) {
      std::vector<float>& gaps = gaps_[side];
      gaps.resize(kRunLength);
      const size_t period = std::min(step, run.count);
      for (size_t i = 0; i < period; ++i) gaps[i] = squared_gap(2, run.at[2] + i, side);
      for (size_t done = period; done < run.count; done *= 2) {
        std::copy_n(gaps.begin(), std::min(done, run.count - done), gaps.begin() + done);
      }
    }
    stretched_.resize(modes_.channels * width + kVectorSlack);
  }

  void try_row(const Run& run, Rows values, size_t row_start, float spread, size_t row_name) {
    const size_t width = columns_.size(), cells = modes_.lattice.shape[2];
    for (size_t c = 0; c < modes_.channels; ++c) {
      const float* row = modes_[c] + row_start;
      float* stretched = &stretched_[c * width];
      for (size_t i = 0; i < width; ++i)
        stretched[i] = columns_[i] < cells ? row[columns_[i]] : kAbsent;
    }
    for (size_t side = 0; side < 3; ++side) {
      if (side != 1 && steps_[2] == 1) continue;
      pixel_kernels().keep_better(
          values, {&stretched_[side * steps_[2]], width, modes_.channels}, gaps_[side].data(),
          spread, static_cast<float>(3 * row_name + side), run.count, best_.data(), names_.data());
    }
  }

  const PerAxis<size_t>& steps_;
  const Planes& modes_;
  std::vector<size_t> columns_;
  std::vector<float> gaps_[3], stretched_, best_, names_;
};

}  // namespace

Planes read_cells(const Pixels& pixels, const ValueSpace& space, const PerAxis<size_t>& steps) {
  Lattice lattice;
  for (size_t axis = 0; axis < 3; ++axis) {
    lattice.shape[axis] = ceil_div(pixels.lattice.shape[axis], steps[axis]);
  }
  const size_t cell_size = steps[0] * steps[1] * steps[2];
  Planes cells(lattice, pixels.compared_channels);
  RunScratch<double> raw(2 * pixels.channels + 1);
  RunScratch<float> encoded(cells.channels);
  const size_t grain = light_grain(pixels.channels) / steps[2];
  lattice.parallel_runs(grain, [&](const Run& run, size_t worker) {
    if (cell_size == 1) {
      read_present(pixels, run, raw[worker]);
    } else {
      average_cells(pixels, steps, run, raw[worker]);
    }
    space.encode(raw[worker], run.count, encoded[worker]);
    cells.write(run, encoded[worker]);
  });
  return cells;
}

Buffer<std::uint32_t> choose_cells(const Pixels& pixels, const ValueSpace& space,
                                   const PerAxis<size_t>& steps, const Planes& modes) {
  Buffer<std::uint32_t> chosen(pixels.lattice.size());
  Progress progress(static_cast<double>(chosen.size()));
  RunScratch<double> raw(pixels.channels);
  RunScratch<float> encoded(modes.channels);
  std::vector choosers(worker_count(), CellChooser(steps, modes));
  pixels.lattice.parallel_runs(light_grain(pixels.channels), [&](const Run& run, size_t worker) {
    read_present(pixels, run, raw[worker]);
    space.encode(raw[worker], run.count, encoded[worker]);
    choosers[worker].choose(run, {encoded[worker], kRunLength, modes.channels}, &chosen[run.first]);
    progress.advance(static_cast<double>(run.count));
  });
  return chosen;
}

}  // namespace votefield
