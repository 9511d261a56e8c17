#pragma once

#include <functional>

#include "blobs/input.hpp"

namespace votefield::blobs {

/// Multiplies by something near the inverse of the blobs' Gram matrix.
using InverseGram = std::function<std::vector<double>(const std::vector<double>&)>;

/// U'U for a sparse U (Vecchia's approximation): row i is what is left of blob i, at norm 1, once
/// the earlier blobs most like it are fitted to it.
InverseGram sparse_inverse_gram(const BlobsView& blobs, const Layout& layout);

/// By Cholesky's factor of the whole matrix, for at most kMaxDenseBlobs.
InverseGram dense_inverse_gram(const BlobsView& blobs, const Layout& layout);
constexpr size_t kMaxDenseBlobs = 2500;

}  // namespace votefield::blobs
