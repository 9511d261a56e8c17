#pragma once

#include <cstddef>
#include <cstdint>

#include "base/isa.hpp"
#include "votefield/kernel.hpp"

namespace votefield {

/// A few nearby queries, and the batch of voters that waits to be summed at them.
struct Tile {
  static constexpr std::size_t kQueries = 128;
  static constexpr std::size_t kPadding = 32;
  static constexpr std::size_t kBatch = 256;
  /// Off a power of two, so that the columns of a batch fall into different cache sets.
  static constexpr std::size_t kBatchStride = kBatch + 16;

  /// How u is computed. Products about the tile's centre take a third of the work of differences,
  /// but round worse the wider the tile is, and serve the Gaussian only.
  enum class Arithmetic { float_products, double_products, differences };
  enum class Sums {
    values,
    mutual,        ///< values, and the queries' weights vote back at the voters
    slopes,        ///< the channels of Payload::heading
    sized_slopes,  ///< those, then the sum of the terms' sizes for each axis
  };
  /// Relative error of exp for each of the polynomial degrees on offer.
  static constexpr int kDegrees[] = {3, 5, 8, 11};
  static constexpr double kDegreeErrors[] = {1.6e-4, 1.6e-7, 1.6e-12, 0};

  // The job.
  std::size_t dim;
  const double* scale;
  Kernel kernel;
  Sums sums_wanted;
  int degree;
  const double* voter_columns;
  const double* weights;
  const double* value_columns;
  std::size_t column_stride, values;

  // The queries. Columns are kQueries apart, and repeat the first query up to a multiple of
  // kPadding.
  std::size_t count;
  double* queries;
  double* sums;
  double *low, *high;
  /// The length of the box's diagonal, in bandwidths.
  double diameter;
  /// In many dimensions a box bounds distances poorly. If `aimed`, the gap along this direction
  /// (a unit vector, times `scale`) is used instead, but no less than the u between the boxes.
  double* direction;
  double leaf_gap;
  bool aimed;
  /// Subtracted from all coordinates. For differences it must be so exactly.
  double* centre;
  Arithmetic arithmetic;
  /// Votes are multiplied by exp(boost), but never exceed 1.
  double boost;
  /// Finite kernels end at this u, a rounding error below 1.
  double edge;

  // For Sums::mutual: votes cast back are added to `ballots`, by slot, in fixed point.
  double* query_weights;
  std::int64_t* ballots;
  double ballots_per_weight;

  /// Columns kBatchStride apart: coordinates, values, and one extra for slots or spreads.
  double* batch;
  std::size_t waiting;
  /// The batch holds stand-ins for nodes, less `centre`, with a term of their u in the extra
  /// column.
  bool stand_ins;
  /// Aligned room for dim + 1 + channels + kBatchStride vectors, and for a copy of the batch.
  double* scratch;
};

struct TileKernels {
  /// Moves into the batch the voters in slots [begin, end) whose least u from the tile lies in
  /// [near, far), and flushes it when it is full. Returns a bound on the votes of those farther
  /// out, in units of k(far), if `bound_rest`.
  double (*select)(Tile& tile, std::size_t begin, std::size_t end, double near, double far,
                   bool bound_rest);
  /// Adds the batch's votes to the sums and empties it.
  void (*flush)(Tile& tile);
};
VOTEFIELD_DISPATCH(TileKernels, tile_kernels)

}  // namespace votefield
