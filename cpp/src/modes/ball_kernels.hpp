#pragma once

#include <cstddef>
#include <cstdint>

#include "base/isa.hpp"
#include "base/range.hpp"

namespace votefield {

/// Points stored by columns, each with the number of rows that it stands for. Every array here has
/// BallKernels::kPadding readable, finite values past its end.
struct CountedColumns {
  const double* coordinates;
  const double* counts;
  std::size_t stride, dim;
};

/// Exact work on the points in balls. Squared distances u are rounded as a plain loop over the axes
/// rounds them, so a point at a ball's very edge is on the same side on every instruction set.
/// `sums` are the counted sum of each coordinate, then the count.
struct BallKernels {
  static constexpr std::size_t kPadding = 32;

  /// Writes the u from `centre` to each of `slots`, from u[0] on.
  void (*measure)(const CountedColumns& points, Range slots, const double* centre, double* u);

  /// Given their `u`, adds to `sums` the slots with u <= inner. Unless `shell` is null, it copies
  /// those with inner < u <= outer there, counts last, in columns `stride` apart; returns how many.
  std::size_t (*sift)(const CountedColumns& points, Range slots, const double* u, double inner,
                      double outer, double* sums, double* shell, std::size_t stride);

  /// Adds to `sums` the points in `ranges` whose u from `centre` is at most `edge`.
  void (*gather)(const CountedColumns& points, const Range* ranges, std::size_t range_count,
                 const double* centre, double edge, double* sums);

  /// The least of `size` values of u up to which the counts reach `rank`. It lies in [low, high].
  /// `scratch` holds 2 (size + kPadding) values.
  double (*select)(const double* u, const double* counts, std::size_t size, double rank, double low,
                   double high, double* scratch);

  /// Writes to `labels`, by slot, the first of the nearest `candidates` among row-major `centres`.
  void (*label)(const CountedColumns& points, Range slots, const double* centres,
                const std::uint32_t* candidates, std::size_t candidate_count,
                std::uint32_t* labels);
};
VOTEFIELD_DISPATCH(BallKernels, ball_kernels)

}  // namespace votefield
