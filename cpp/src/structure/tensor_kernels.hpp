#pragma once

#include <cstddef>

#include "base/isa.hpp"
#include "voting/tile_kernels.hpp"

// Symmetric matrices are packed: the upper triangle by rows. Each entry is a column of one value a
// receiver, and columns are Tile::kQueries apart.

namespace votefield {

constexpr std::size_t packed_size(std::size_t dim) { return dim * (dim + 1) / 2; }

/// Above this, work on single tensors takes long enough to need checkpoints.
inline constexpr std::size_t kSlowDim = 16;

/// The floats that describe an oriented voter.
struct VoterRecord {
  /// How many normals it has; 1 if the next record votes from the same place; the first normal.
  static constexpr std::size_t kRank = 0, kMore = 1, kNormals = 2;
  /// Each normal is preceded by the saliency of the space that it spans with those before it.
  static constexpr std::size_t size(std::size_t dim, std::size_t rank) {
    return kNormals + rank * (1 + dim);
  }
};

/// Squared distances, in bandwidths, between which votes fade to zero. The fade keeps the sums
/// continuous, so that rounding at the cutoff does not show.
struct Reach {
  float whole, none;
};

/// A tile's receivers, and a batch of voters to be summed at them.
struct TensorBatch {
  Reach reach;
  std::size_t dim;
  const double* scale;
  const double* centre;

  std::size_t receiver_count;
  /// As `place` leaves them.
  float* receivers;

  /// Tile::batch. The one value is a ball's weight, or else the number of the voter's first record.
  const double* voters;
  std::size_t voter_count;
  /// Null for balls.
  const float* records;
  std::size_t record_size;
  /// Null, or the voters' own tensors, packed, in the order of the records.
  const float* own_tensors;

  /// The packed votes. Balls give the sum of w r r' instead, then a column of w |x - q|^2.
  double* sums;
  /// The weighted sums of `own_tensors`.
  double* surroundings;
  float* scratch;

  /// Voters that are measured together.
  static constexpr std::size_t kChunk = 32;
  /// Floats of aligned scratch.
  static constexpr std::size_t scratch_size(std::size_t dim) {
    return 2 * dim * Tile::kBatchStride +
           16 * ((kChunk + dim + 2) * (dim + 2) + 2 * packed_size(dim));
  }
};

/// Eigenvalues, largest first, and eigenvectors, one after the other, of a tile's tensors.
struct Spectra {
  double* values;
  double* vectors;
  /// Aligned room for 2 dim^2 vectors.
  double* scratch;
};

struct TensorKernels {
  /// Takes the receivers' coordinates, padded as Tile::queries, into 4 dim columns.
  void (*place)(const TensorBatch& batch, const double* coordinates);
  /// Adds the batch's votes to its sums.
  void (*cast)(const TensorBatch& batch);
};
VOTEFIELD_DISPATCH(TensorKernels, tensor_kernels)

struct SpectrumKernels {
  void (*decompose)(const double* packed, std::size_t dim, std::size_t count, const Spectra& out);
};
VOTEFIELD_DISPATCH(SpectrumKernels, spectrum_kernels)

}  // namespace votefield
