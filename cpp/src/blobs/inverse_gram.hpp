#pragma once

#include <functional>

#include "blobs/input.hpp"

namespace votefield::blobs {

/// Multiplies by something near the inverse of the blobs' Gram matrix.
using InverseGram = std::function<std::vector<double>(const std::vector<double>&)>;

/// Each blob's sum of squares at a weight of 1, had the image no borders.
std::vector<double> energies_of(const BlobsView& blobs, const Layout& layout);

struct Sparsity {
  size_t width;          ///< the most blobs in a row
  size_t candidates;     ///< about how many they are chosen from
  double least_overlap;  ///< blobs that overlap less are left out of each other's rows
};

/// U'U for a sparse U (Vecchia's approximation): row i is what is left of blob i, at norm 1, once
/// the earlier blobs most like it are fitted to it. The diagonal gains `damping` times the
/// energies.
InverseGram sparse_inverse_gram(const BlobsView& blobs, const Layout& layout,
                                const Sparsity& sparsity, double damping);

/// By Cholesky's factor of the whole matrix, for at most kMaxDenseBlobs.
InverseGram dense_inverse_gram(const BlobsView& blobs, const Layout& layout);
constexpr size_t kMaxDenseBlobs = 2500;

}  // namespace votefield::blobs
