#include "blobs/inverse_gram.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cstdint>
#include <numbers>
#include <tuple>

#include "base/require.hpp"
#include "blobs/dictionary.hpp"

namespace votefield::blobs {
namespace {

using Vector = std::vector<double>;
constexpr size_t kWidth = 16;     // of a row of U
constexpr double kUnlike = 0.01;  // blobs that overlap less are left out of each other's rows

// The blobs of one scale, by cells that hold a few each.
class Cells {
 public:
  Cells(const std::vector<Atom>& atoms, const std::vector<size_t>& members, const Layout& layout,
        const Triple<double>& sigma) {
    const size_t per_cell = kWidth >> layout.shape.size();  // enough for a row, in the cells around
    // Cells grow in the blobs' own proportions, and are no wider than blobs interact.
    const double widest = reach(std::numbers::sqrt2, kUnlike);
    for (double side = 1 / std::max(1.0, std::ranges::max(sigma)); side < widest; side *= 1.25) {
      double pixels = 1;
      for (size_t k = 0; k < 3; ++k) {
        size_[k] = static_cast<size_t>(std::clamp<double>(side * sigma[k], 1, layout.extent[k]));
        cells_[k] = ceil_div(layout.extent[k], size_[k]);
        pixels *= size_[k];
      }
      if (pixels * members.size() >= per_cell * layout.pixels()) break;
    }
    for (const size_t i : members) sorted_.emplace_back(index(cell_of(atoms[i])), i);
    std::ranges::sort(sorted_);
  }

  /// Calls `body` for the blobs in the cells about an atom.
  template <class Body>
  void around(const Atom& atom, const Body& body) const {
    const Triple<size_t> cell = cell_of(atom);
    Box near;
    for (size_t k = 0; k < 3; ++k) near[k] = widened({cell[k], cell[k] + 1}, 1, cells_[k]);
    for (size_t z = near[0].begin; z < near[0].end; ++z) {
      for (size_t y = near[1].begin; y < near[1].end; ++y) {
        auto entry = std::ranges::lower_bound(sorted_, Entry{index({z, y, near[2].begin}), 0});
        for (; entry != sorted_.end() && entry->first < index({z, y, near[2].end}); ++entry) {
          body(entry->second);
        }
      }
    }
  }

 private:
  using Entry = std::pair<size_t, size_t>;
  Triple<size_t> cell_of(const Atom& atom) const {
    return {atom.at[0] / size_[0], atom.at[1] / size_[1], atom.at[2] / size_[2]};
  }
  size_t index(const Triple<size_t>& cell) const {
    return (cell[0] * cells_[1] + cell[1]) * cells_[2] + cell[2];
  }

  Triple<size_t> size_, cells_;
  std::vector<Entry> sorted_;
};

struct Atoms {
  Atoms(const BlobsView& blobs, const Layout& layout)
      : layers(layers_of(blobs)),
        list(blobs.weights.size()),
        dictionary(layout, scales(layout), kExactTail) {
    for (size_t scale = 0; scale < layers.size(); ++scale) {
      for (const size_t i : layers[scale].members) list[i] = {scale, pixel_of(blobs, i, layout)};
    }
  }

  std::vector<Triple<double>> scales(const Layout& layout) const {
    constexpr size_t kMaxLayers = 256;
    require(layers.size() <= kMaxLayers, "blobs may have at most ", kMaxLayers,
            " different sigmas to be fitted, got ", layers.size(), ".");
    std::vector<Triple<double>> sigmas;
    for (const Layer& layer : layers) sigmas.push_back(layout.arrange(layer.sigma.data(), 1.0));
    return sigmas;
  }

  double overlap(size_t i, size_t j) const { return dictionary.overlap(list[i], list[j]); }
  double peak(size_t i) const { return dictionary.peak(list[i].scale); }

  std::vector<Layer> layers;
  std::vector<Atom> list;
  Dictionary dictionary;
};

struct Row {
  std::uint32_t columns[kWidth];
  float entries[kWidth];
};

// `near` holds the negated overlap and the number of each earlier blob nearby.
Row row_of(size_t blob, const Atoms& atoms, std::vector<std::pair<double, size_t>>& near) {
  constexpr double kJitter = 1e-6;  // keeps the entries within single precision
  const size_t others = std::min(near.size(), kWidth - 1);
  std::nth_element(near.begin(), near.begin() + others, near.end());
  near.resize(others);
  near.emplace_back(0, blob);

  Eigen::Matrix<double, -1, -1, 0, kWidth, kWidth> gram(others + 1, others + 1);
  for (size_t a = 0; a <= others; ++a) {
    for (size_t b = 0; b <= a; ++b) gram(a, b) = atoms.overlap(near[a].second, near[b].second);
    gram(a, a) += kJitter;
  }
  using Column = Eigen::Matrix<double, -1, 1, 0, kWidth, 1>;
  const Column entries = gram.llt().matrixU().solve(Column::Unit(others + 1, others));
  Row row = {};
  for (size_t a = 0; a <= others; ++a) {
    row.columns[a] = static_cast<std::uint32_t>(near[a].second);
    row.entries[a] = static_cast<float>(entries[a] * atoms.peak(near[a].second));
  }
  return row;
}

}  // namespace

InverseGram sparse_inverse_gram(const BlobsView& blobs, const Layout& layout) {
  const Atoms atoms(blobs, layout);
  std::vector<Cells> cells;
  for (size_t scale = 0; scale < atoms.layers.size(); ++scale) {
    cells.emplace_back(atoms.list, atoms.layers[scale].members, layout,
                       atoms.dictionary.sigmas[scale]);
  }
  // Wide blobs come first.
  const auto rank = [&](size_t i) {
    return std::tuple(atoms.peak(i), layout.offset(atoms.list[i].at), i);
  };

  std::vector<Row> rows(atoms.list.size());
  parallel_ranges(rows.size(), 256, [&](size_t begin, size_t end) {
    std::vector<std::pair<double, size_t>> near;
    for (size_t i = begin; i < end; ++i) {
      near.clear();
      for (size_t scale = 0; scale < cells.size(); ++scale) {
        if (atoms.dictionary.peak(scale) > atoms.peak(i)) continue;
        cells[scale].around(atoms.list[i], [&, own = rank(i)](size_t j) {
          const double overlap = rank(j) < own ? atoms.overlap(i, j) : 0;
          if (overlap > kUnlike) near.emplace_back(-overlap, j);
        });
      }
      rows[i] = row_of(i, atoms, near);
    }
  });
  return [rows = std::move(rows)](const Vector& values) {
    Vector result(values.size());
    for (size_t i = 0; i < rows.size(); ++i) {
      if (i % (1 << 16) == 0) checkpoint();
      const auto& [columns, entries] = rows[i];
      double sum = 0;
      for (size_t k = 0; k < kWidth; ++k) sum += entries[k] * values[columns[k]];
      for (size_t k = 0; k < kWidth; ++k) result[columns[k]] += entries[k] * sum;
    }
    return result;
  };
}

InverseGram dense_inverse_gram(const BlobsView& blobs, const Layout& layout) {
  constexpr double kJitter = 1e-14;  // times a bound on the matrix's norm: above its rounding
  const Atoms atoms(blobs, layout);
  const auto count = static_cast<Eigen::Index>(atoms.list.size());
  Eigen::MatrixXd gram(count, count);
  Eigen::VectorXd peaks(count);
  parallel_for(count, [&](size_t i, size_t) {
    peaks[i] = atoms.peak(i);
    for (size_t j = 0; j < atoms.list.size(); ++j) gram(j, i) = atoms.overlap(i, j);
  });
  gram.diagonal().array() += kJitter * gram.colwise().sum().maxCoeff();
  return [peaks, factor = gram.llt()](const Vector& values) {
    const Eigen::Map<const Eigen::VectorXd> given(values.data(), peaks.size());
    const Eigen::VectorXd result = peaks.cwiseProduct(factor.solve(peaks.cwiseProduct(given)));
    return Vector(result.begin(), result.end());
  };
}

}  // namespace votefield::blobs
