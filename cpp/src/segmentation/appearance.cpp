#include "segmentation/appearance.hpp"

#include <numeric>

#include "segmentation/palette.hpp"

namespace votefield {
namespace {

using std::size_t;

constexpr size_t kSamples = 3000;
constexpr size_t kMaxComponents = 6;
constexpr double kVarianceFloor = 0.12;  // in squared range bandwidths
// Of the features in TextureTile. The first also joins the whitened colour.
constexpr float kTextureWeights[TextureTile::kFeatures] = {0.75f, 3, 2, 2};

struct Projector {
  void operator()(const float* weights, size_t first, size_t count, float* sums) const {
    pixel_kernels().project(cells.rows_at(first), weights, -reach, reach, count, sums);
  }

  const Planes& cells;
  float reach;
};

void fill_lightness(const Projector& project, const float* weights, const PerAxis<size_t>& corner,
                    size_t rows, size_t columns, TextureTile& tile) {
  constexpr size_t kMargin = TextureTile::kMargin;
  const Lattice& lattice = project.cells.lattice;
  const size_t left = corner[2] - std::min(corner[2], kMargin);
  const size_t count = std::min(lattice.shape[2], corner[2] + columns + kMargin) - left;
  for (size_t row = 0; row < rows + 2 * kMargin; ++row) {
    float* line = tile.lightness[row];
    float* filled = line;
    if (const size_t y = corner[1] + row - kMargin; y < lattice.shape[1]) {
      filled = std::fill_n(line, left + kMargin - corner[2], kAbsent);
      project(weights, lattice.run_at({corner[0], y, left}, count).first, count, filled);
      filled += count;
    }
    std::fill(filled, line + TextureTile::kStride, kAbsent);
  }
}

// In a volume, texture is that of each slice.
Planes measure_texture(const Projector& project, const std::vector<float>& lightness) {
  const Lattice& lattice = project.cells.lattice;
  Planes texture(lattice, TextureTile::kFeatures);
  const Lattice tiles{{lattice.shape[0], ceil_div(lattice.shape[1], TextureTile::kRows),
                       ceil_div(lattice.shape[2], TextureTile::kColumns)}};
  const Buffer<TextureTile> scratch(worker_count());
  parallel_for(tiles.size(), [&](size_t task, size_t worker) {
    const auto [z, tile_row, tile_column] = tiles.position(task);
    const size_t top = tile_row * TextureTile::kRows, left = tile_column * TextureTile::kColumns;
    const size_t rows = std::min(TextureTile::kRows, lattice.shape[1] - top);
    const size_t columns = std::min(TextureTile::kColumns, lattice.shape[2] - left);
    TextureTile& tile = scratch[worker];
    fill_lightness(project, lightness.data(), {z, top, left}, rows, columns, tile);
    pixel_kernels().texture(tile, rows, columns);
    for (size_t k = 0; k < texture.channels; ++k) {
      for (size_t row = 0; row < rows; ++row) {
        float* to = texture[k] + lattice.run_at({z, top + row, left}, columns).first;
        for (size_t i = 0; i < columns; ++i) to[i] = kTextureWeights[k] * tile.features[k][row][i];
      }
    }
  });
  return texture;
}

template <class Value>
Points tabulate(size_t count, size_t dim, const Value& value) {
  Points points{std::vector<double>(count * dim), dim};
  for (size_t row = 0; row < count; ++row) {
    for (size_t k = 0; k < dim; ++k) points[row][k] = value(row, k);
  }
  return points;
}

}  // namespace

Buffer<Appearance> classify_cells(const Planes& cells, const ValueSpace& space) {
  const Projector project{cells, space.reach()};
  const Planes texture = measure_texture(project, space.lightness());
  const std::vector<size_t> sample = sample_pixels(cells, kSamples);
  const size_t channels = cells.channels, components = std::min(channels, kMaxComponents);

  std::vector<float> whitening, palettes[2];
  parallel_for(2, [&](size_t task, size_t) {
    if (task == 1) {
      const auto feature = [&](size_t row, size_t k) { return texture[k][sample[row]]; };
      palettes[1] = find_palette(tabulate(sample.size(), texture.channels, feature), kTextureBins);
      return;
    }
    const Points values = tabulate(sample.size(), channels, [&](size_t row, size_t c) {
      return std::clamp(cells[c][sample[row]], -project.reach, project.reach);
    });
    whitening = whitening_rows(values, components, kVarianceFloor);
    const auto feature = [&](size_t row, size_t k) -> double {
      if (k == components) return texture[0][sample[row]];
      return std::inner_product(values[row], values[row] + channels, &whitening[k * channels], 0.0);
    };
    palettes[0] = find_palette(tabulate(sample.size(), components + 1, feature), kColorBins);
  });

  Buffer<Appearance> bins(cells.lattice.size());
  RunScratch<float> scratch(components + texture.channels + 2);
  const Lattice line{{1, 1, bins.size()}};
  line.parallel_runs(4 * kRunLength, [&](const Run& run, size_t worker) {
    float* rows = scratch[worker];
    for (size_t k = 0; k < components; ++k) {
      project(&whitening[k * channels], run.first, run.count, rows + k * kRunLength);
    }
    float* texture_rows = rows + components * kRunLength;
    for (size_t k = 0; k < texture.channels; ++k) {
      std::copy_n(texture[k] + run.first, run.count, texture_rows + k * kRunLength);
    }
    const Rows features[2] = {{rows, kRunLength, components + 1},
                              {texture_rows, kRunLength, texture.channels}};
    float* nearest = texture_rows + texture.channels * kRunLength;
    for (size_t k = 0; k < 2; ++k) {
      pixel_kernels().nearest_centre(features[k], palettes[k].data(),
                                     palettes[k].size() / features[k].channels, run.count,
                                     nearest + k * kRunLength);
    }
    Appearance* to = &bins[run.first];
    for (size_t i = 0, count = run.count; i < count; ++i) {
      to[i] = {static_cast<std::uint8_t>(nearest[i]),
               static_cast<std::uint8_t>(kColorBins + static_cast<int>(nearest[kRunLength + i]))};
    }
  });
  return bins;
}

}  // namespace votefield
