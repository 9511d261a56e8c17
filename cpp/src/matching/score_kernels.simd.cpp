#include "matching/score_kernels.hpp"

#include "matching/simd_lanes.hpp"

namespace votefield::VOTEFIELD_ISA {
namespace {

using Index = std::ptrdiff_t;
using Flags = Doubles::batch_bool_type;
constexpr Index kLanes = Doubles::size;
constexpr double kDoubt = __builtin_nan(""), kNoScore = -__builtin_inf();

constexpr double kCountError = 0.01;  // a transform gives counts that are not quite whole

VOTEFIELD_INLINE void store_floats(float* to, Doubles values) {
  using Wide = double __attribute__((vector_size(sizeof(Doubles))));
  using Narrow = float __attribute__((vector_size(sizeof(Doubles) / 2)));
  const Narrow narrow = __builtin_convertvector(static_cast<Wide>(values.data), Narrow);
  __builtin_memcpy(to, &narrow, sizeof(narrow));
}

VOTEFIELD_INLINE Doubles load_at(DoubleRows rows, Index row, Index column) {
  return load(rows.data + row * rows.stride + column);
}

bool scales(Layout layout, Index row_step, double* squares, const double* sums, Index channels,
            Index plane_size, double window_area, double floor) {
  const Doubles share(1 / window_area);
  Flags doubts(false);
  for (Index row = 0; row < layout.rows; row += row_step) {
    for (Index column = 0; column < layout.columns; column += kLanes) {
      const Index at = row * layout.stride + column;
      Doubles spread = load(squares + at);
      for (Index c = 0; c < channels; ++c) {
        const Doubles sum = load(sums + c * plane_size + at);
        spread = fnma(sum, sum * share, spread);
      }
      const Flags sure = spread > Doubles(floor);
      doubts |= ~sure & lanes_below(layout.columns - column);
      store(squares + at, select(sure, 1.0 / sqrt(spread), Doubles(kDoubt)));
    }
  }
  return any(doubts);
}

template <int Channels>
void whole_with(Layout shifts, float* scores, const WholeSums sums, Index channels) {
  if constexpr (Channels > 0) channels = Channels;
  for (Index dx = 0; dx < shifts.columns; dx += kLanes) {
    for (Index dy = 0; dy < shifts.rows; ++dy) {
      Doubles covariance = load_at(sums.products, dy, dx);
      for (Index c = 0; c < channels; ++c) {
        covariance =
            fnma(Doubles(sums.first_means[c]),
                 load_at(sums.second_sums, dy, c * sums.second_plane_size + dx), covariance);
      }
      store_floats(scores + dy * shifts.stride + dx,
                   covariance * sums.first_scale * load_at(sums.second_scales, dy, dx));
    }
  }
}

void whole(Layout shifts, float* scores, const WholeSums& sums, Index channels) {
  (channels == 1   ? whole_with<1>
   : channels == 3 ? whole_with<3>
                   : whole_with<0>)(shifts, scores, sums, channels);
}

template <int Channels, int Vectors, bool Leaves>
void descend_shifts(const WindowRow row, Index shift, Doubles* columns, float* scores,
                    Index window_stride) {
  Doubles sums[Vectors];
  for (Doubles& sum : sums) sum = 0.0;
  const Index lag = row.width - 1;
  const double share = 1 / row.area;
  for (Index x = 0; x < row.windows + lag; ++x, columns += Vectors) {
    VOTEFIELD_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      Doubles column = columns[v];
      VOTEFIELD_UNROLL
      for (int c = 0; c < Channels; ++c) {
        const Index a = c * row.first_plane_size + x;
        const Index b = c * row.second_plane_size + x + shift + v * kLanes;
        column = fma(Doubles(row.first_joining[a]), load(row.second_joining + b), column);
        if (Leaves)
          column = fnma(Doubles(row.first_leaving[a]), load(row.second_leaving + b), column);
      }
      columns[v] = column;
      sums[v] += column;
    }
    const Index window = x - lag;
    if (window < 0 || !scores) continue;
    Doubles means[Channels];
    for (int c = 0; c < Channels; ++c)
      means[c] = share * row.first_sums[c * row.first_plane_size + window];
    const Doubles scale(row.first_scales[window]);
    VOTEFIELD_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const Index b = window + shift + v * kLanes;
      Doubles covariance = sums[v];
      VOTEFIELD_UNROLL
      for (int c = 0; c < Channels; ++c) {
        covariance =
            fnma(means[c], load(row.second_sums + c * row.second_plane_size + b), covariance);
      }
      store_floats(scores + window * window_stride + v * kLanes,
                   covariance * scale * load(row.second_scales + b));
      sums[v] -= columns[v - lag * Vectors];
    }
  }
}

template <int Channels, bool Leaves>
void descend_row_with(Layout shifts, double* column_sums, float* scores, Index window_stride,
                      const WindowRow& row) {
  auto* columns = reinterpret_cast<Doubles*>(column_sums);
  for (Index dy = 0; dy < shifts.rows; ++dy) {
    for (Index dx = 0, vectors; dx < shifts.columns; dx += vectors * kLanes) {
      const Index left = (shifts.columns - dx + kLanes - 1) / kLanes;
      vectors = left == 4 ? 2 : left < 3 ? left : 3;
      const auto descend = vectors == 3   ? descend_shifts<Channels, 3, Leaves>
                           : vectors == 2 ? descend_shifts<Channels, 2, Leaves>
                                          : descend_shifts<Channels, 1, Leaves>;
      descend(row, dy * row.second_stride + dx, columns,
              scores ? scores + dy * shifts.stride + dx : nullptr, window_stride);
      columns += vectors * (row.windows + row.width - 1);
    }
  }
}

void descend_row(Layout shifts, double* column_sums, float* scores, Index window_stride,
                 const WindowRow& row, Index channels) {
  const auto grey = row.first_leaving ? descend_row_with<1, true> : descend_row_with<1, false>;
  const auto color = row.first_leaving ? descend_row_with<3, true> : descend_row_with<3, false>;
  (channels == 1 ? grey : color)(shifts, column_sums, scores, window_stride, row);
}

bool overlapping(Layout shifts, float* scores, const OverlapSums& given, Index channels,
                 double least_overlap) {
  const OverlapSums sums = given;
  Flags doubts(false);
  for (Index dx = 0; dx < shifts.columns; dx += kLanes) {
    const Flags wanted = lanes_below(shifts.columns - dx);
    const Index first_dx = sums.first_alike_across ? 0 : dx;
    for (Index dy = 0; dy < shifts.rows; ++dy) {
      // All three are multiplied by the count, which spares a division.
      const Doubles count = load_at(sums.counts, dy, dx);
      Doubles covariance = count * load_at(sums.products, dy, dx);
      Doubles first = count * load_at(sums.first_squares, dy, first_dx);
      Doubles second = count * load_at(sums.second_squares, dy, dx);
      for (Index c = 0; c < channels; ++c) {
        const Doubles a = load_at(sums.first_sums, dy, c * sums.first_plane_size + first_dx);
        const Doubles b = load_at(sums.second_sums, dy, c * sums.second_plane_size + dx);
        covariance = fnma(a, b, covariance);
        first = fnma(a, a, first);
        second = fnma(b, b, second);
      }
      const Flags enough = count > Doubles(least_overlap - kCountError);
      const Flags sure = (first > count * sums.first_floor) & (second > count * sums.second_floor);
      doubts |= wanted & enough & ~sure;
      const Doubles score = select(sure, covariance / sqrt(first * second), Doubles(kDoubt));
      store_floats(scores + dy * shifts.stride + dx, select(enough, score, Doubles(kNoScore)));
    }
  }
  return any(doubts);
}

// Two passes over the window, for one vector of shifts.
Doubles exact_scores(const WindowValues& values, const double* second, Index channels,
                     double least_overlap) {
  const Doubles zero(0);
  Doubles count = zero, covariance = zero, spreads[2] = {zero, zero};
  Flags varies[2] = {Flags(false), Flags(false)};
  for (Index c = 0; c < channels; ++c) {
    const auto for_each_pixel = [&](const auto& visit) {
      for (Index y = 0; y < values.window.rows; ++y) {
        const double* a = values.first + c * values.first_plane_size + y * values.window.stride;
        const double* b = second + c * values.second_plane_size + y * values.second.stride;
        for (Index x = 0; x < values.window.columns; ++x) {
          const Doubles other = load(b + x);
          if (a[x] == a[x]) visit(other == other, Doubles(a[x]), other);
        }
      }
    };
    // Each frame's last value is a centre from which its deviations are exact.
    Doubles centres[2] = {zero, zero};
    count = zero;
    for_each_pixel([&](Flags present, Doubles a, Doubles b) {
      count = incr_if(count, present);
      centres[0] = select(present, a, centres[0]);
      centres[1] = select(present, b, centres[1]);
    });
    Doubles product = zero, sums[2] = {zero, zero}, squares[2] = {zero, zero};
    for_each_pixel([&](Flags present, Doubles a, Doubles b) {
      const Doubles offsets[2] = {select(present, a - centres[0], zero),
                                  select(present, b - centres[1], zero)};
      product = fma(offsets[0], offsets[1], product);
      for (int i = 0; i < 2; ++i) {
        sums[i] += offsets[i];
        squares[i] = fma(offsets[i], offsets[i], squares[i]);
      }
    });
    covariance += product - sums[0] * sums[1] / count;
    for (int i = 0; i < 2; ++i) {
      const Doubles spread = squares[i] - sums[i] * sums[i] / count;
      const Doubles rounding = kFlatShare / 2 * centres[i];
      varies[i] |= spread > fma(count * rounding, rounding, Doubles(1e-290));
      spreads[i] += spread;
    }
  }
  return select(varies[0] & varies[1] & (count >= Doubles(least_overlap)),
                covariance / sqrt(spreads[0]) / sqrt(spreads[1]), Doubles(kNoScore));
}

bool settle(Index count, float* scores, const WindowValues& values, const double* second_flat,
            Index channels, double least_overlap) {
  int doubts = 0;
  for (Index dx = 0; dx < count; ++dx) {
    scores[dx] = second_flat[dx] != 0 ? static_cast<float>(kNoScore) : scores[dx];
    doubts += scores[dx] != scores[dx];
  }
  for (Index dx = 0; doubts && dx < count; ++dx) {
    if (scores[dx] == scores[dx]) continue;
    float exact[kLanes];
    store_floats(exact, exact_scores(values, values.second.data + dx, channels, least_overlap));
    for (Index lane = 0; lane < kLanes && dx + lane < count; ++lane)
      scores[dx + lane] = exact[lane];
  }
  return doubts > 0;
}

}  // namespace

const ScoreKernels score_kernels = {scales, whole, descend_row, overlapping, settle};

}  // namespace votefield::VOTEFIELD_ISA
