#pragma once

// Finds the blobs near a blob, among those that come before it in some order.

#include <algorithm>
#include <bit>
#include <numbers>
#include <random>

#include "base/require.hpp"
#include "blobs/dictionary.hpp"
#include "blobs/inverse_gram.hpp"

namespace votefield::blobs {

/// Blobs, as the atoms of a dictionary of their sigmas.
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

/// The blobs of one scale, by cells that hold a few each.
class Cells {
 public:
  Cells(const std::vector<Atom>& atoms, std::span<const size_t> members, const Layout& layout,
        const Triple<double>& sigma, const Sparsity& sparsity) {
    const size_t per_cell = sparsity.candidates >> layout.shape.size();
    // Cells grow in the blobs' own proportions, and are no wider than blobs interact.
    const double widest = reach(std::numbers::sqrt2, sparsity.least_overlap);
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

/// An order of the blobs: wide ones first, and those of one scale shuffled. The early ones of a
/// scale then lie far apart, so their rows span the long distances that later ones cannot.
class Predecessors {
 public:
  Predecessors(const Atoms& atoms, const Layout& layout, const Sparsity& sparsity)
      : atoms_(atoms), turns_(atoms.list.size()), cells_(atoms.layers.size()) {
    std::mt19937_64 random;
    for (size_t scale = 0; scale < cells_.size(); ++scale) {
      std::vector<size_t> order = atoms.layers[scale].members;
      std::ranges::shuffle(order, random);
      for (size_t turn = 0; turn < order.size(); ++turn) turns_[order[turn]] = turn;
      for (size_t count = order.size(); count > 0; count /= 2) {
        checkpoint();
        cells_[scale].emplace_back(atoms.list, std::span(order).first(count), layout,
                                   atoms.dictionary.sigmas[scale], sparsity);
      }
    }
  }

  /// Calls `body` for the nearer of the blobs that come before this one.
  template <class Body>
  void around(size_t blob, const Body& body) const {
    const Atom& atom = atoms_.list[blob];
    for (size_t scale = 0; scale < cells_.size(); ++scale) {
      if (std::pair(atoms_.dictionary.peak(scale), scale) <
          std::pair(atoms_.peak(blob), atom.scale))
        cells_[scale][0].around(atom, body);
    }
    const size_t count = atoms_.layers[atom.scale].members.size(), turn = turns_[blob];
    const size_t halvings = std::bit_width(count / (turn + 1)) - 1;
    cells_[atom.scale][halvings].around(atom, [&](size_t other) {
      if (turns_[other] < turn) body(other);
    });
  }

 private:
  const Atoms& atoms_;
  std::vector<size_t> turns_;
  std::vector<std::vector<Cells>> cells_;  // by scale: of all its blobs, their first half, ...
};

}  // namespace votefield::blobs
