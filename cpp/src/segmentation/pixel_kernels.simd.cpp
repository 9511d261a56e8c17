#include "segmentation/pixel_kernels.hpp"

#include "base/simd.hpp"

namespace votefield::VOTEFIELD_ISA {
namespace {

using std::size_t;
constexpr size_t kLanes = Floats::size;

using Matrix = float[3][3];
// sRGB's primaries in XYZ, each row divided by the white point's component, and the inverse.
constexpr Matrix kToXyz = {{0.4339499f, 0.3762098f, 0.1898403f},
                           {0.2126729f, 0.7151521f, 0.0721750f},
                           {0.0177566f, 0.1094680f, 0.8727754f}};
constexpr Matrix kFromXyz = {{3.0799551f, -1.5371390f, -0.5428161f},
                             {-0.9212586f, 1.8760111f, 0.0452475f},
                             {0.0528874f, -0.2040259f, 1.1511385f}};
constexpr float kLabKnee = 6.f / 29, kLabSlope = 1 / (3 * kLabKnee * kLabKnee), kLabFoot = 4.f / 29;

VOTEFIELD_INLINE Floats power(Floats x, float exponent) {
  return exp(exponent * log(max(x, Floats(1e-6f))));
}

VOTEFIELD_INLINE Floats dot(const float (&row)[3], const Floats (&x)[3]) {
  return row[0] * x[0] + row[1] * x[1] + row[2] * x[2];
}

void rgb_to_lab(float* rows, size_t count) {
  for (size_t i = 0; i < count; i += kLanes) {
    Floats linear[3], f[3];
    for (size_t c = 0; c < 3; ++c) {
      const Floats v = load(rows + c * kRunLength + i);
      linear[c] = select(v > 0.04045f, power((v + 0.055f) * (1 / 1.055f), 2.4f), v * (1 / 12.92f));
    }
    for (size_t c = 0; c < 3; ++c) {
      const Floats t = dot(kToXyz[c], linear);
      f[c] =
          select(t > kLabKnee * kLabKnee * kLabKnee, power(t, 1.f / 3), kLabSlope * t + kLabFoot);
    }
    store(rows + i, 116.f * f[1] - 16.f);
    store(rows + kRunLength + i, 500.f * (f[0] - f[1]));
    store(rows + 2 * kRunLength + i, 200.f * (f[1] - f[2]));
  }
}

void lab_to_rgb(float* rows, size_t count) {
  for (size_t i = 0; i < count; i += kLanes) {
    const Floats y = (load(rows + i) + 16.f) / 116.f;
    Floats xyz[3] = {y + load(rows + kRunLength + i) / 500.f, y,
                     y - load(rows + 2 * kRunLength + i) / 200.f};
    for (Floats& f : xyz) f = select(f > kLabKnee, f * f * f, (f - kLabFoot) / kLabSlope);
    for (size_t c = 0; c < 3; ++c) {
      const Floats v = dot(kFromXyz[c], xyz);
      store(rows + c * kRunLength + i,
            select(v > 0.0031308f, 1.055f * power(v, 1 / 2.4f) - 0.055f, 12.92f * v));
    }
  }
}

VOTEFIELD_INLINE Floats squared_distance(const Rows& a, const Rows& b, size_t i) {
  Floats sum(0.f);
  for (size_t c = 0; c < a.channels; ++c) {
    const Floats gap = load(a.data + c * a.stride + i) - load(b.data + c * b.stride + i);
    sum = fma(gap, gap, sum);
  }
  return sum;
}

// NaN becomes the cap.
VOTEFIELD_INLINE Floats capped(Floats x, float cap) { return select(x < cap, x, Floats(cap)); }

void link_levels(Rows first, Rows second, size_t count, float* levels) {
  for (size_t i = 0; i < count; i += kLanes) {
    const Floats squared = squared_distance(first, second, i);
    const Floats level = kLevelsPerLog * log(1.f + kLinkGain * sqrt(capped(squared, 1e8f)));
    store(levels + i, select(isnan(squared), Floats(255.f), capped(level, 254.f)));
  }
}

void keep_better(Rows pixels, Rows candidates, const float* spread, float base_spread, float name,
                 size_t count, float* best, float* choice) {
  constexpr float kAlike = 0.01f;  // squared distances below this hardly count
  for (size_t i = 0; i < count; i += kLanes) {
    const Floats squared = squared_distance(pixels, candidates, i);
    const Floats score = (capped(squared, 1e30f) + kAlike) * (load(spread + i) + base_spread);
    const auto better = (score < load(best + i)) & !isnan(squared);
    store(best + i, select(better, score, load(best + i)));
    store(choice + i, select(better, Floats(name), load(choice + i)));
  }
}

void project(Rows pixels, const float* weights, float low, float high, size_t count, float* sums) {
  for (size_t i = 0; i < count; i += kLanes) {
    Floats sum(0.f);
    for (size_t c = 0; c < pixels.channels; ++c) {
      const Floats v = load(pixels.data + c * pixels.stride + i);
      sum += weights[c] * select(v < low, Floats(low), select(v > high, Floats(high), v));
    }
    store(sums + i, sum);
  }
}

void nearest_centre(Rows pixels, const float* centres, size_t centre_count, size_t count,
                    float* nearest) {
  constexpr size_t kTogether = 4;
  for (size_t i = 0; i < count; i += kTogether * kLanes) {
    Floats best[kTogether], name[kTogether];
    for (size_t j = 0; j < kTogether; ++j) best[j] = 1e38f, name[j] = 0.f;
    for (size_t centre = 0; centre < centre_count; ++centre) {
      Floats squared[kTogether];
      for (Floats& sum : squared) sum = 0.f;
      for (size_t c = 0; c < pixels.channels; ++c) {
        const float* values = pixels.data + c * pixels.stride + i;
        for (size_t j = 0; j < kTogether; ++j) {
          const Floats gap = load(values + j * kLanes) - centres[centre * pixels.channels + c];
          squared[j] = fma(gap, gap, squared[j]);
        }
      }
      for (size_t j = 0; j < kTogether; ++j) {
        name[j] = select(squared[j] < best[j], Floats(static_cast<float>(centre)), name[j]);
        best[j] = min(squared[j], best[j]);
      }
    }
    for (size_t j = 0; j < kTogether; ++j) store(nearest + i + j * kLanes, name[j]);
  }
}

enum Measure { kCount, kGradient, kDetail, kAxial, kDiagonal, kMeasures };
using MeasuredRow = float[kMeasures][TextureTile::kStride];

// An absent neighbour counts as equal to the pixel, so the image's edge and a mask show no texture.
void measure_row(const TextureTile& tile, size_t row, size_t columns, MeasuredRow& out) {
  for (size_t i = 0; i < columns; i += kLanes) {
    const Floats centre = load(&tile.lightness[row + 1][i + 1]);
    Floats rise[3][3], total(0.f);
    for (size_t y = 0; y < 3; ++y) {
      for (size_t x = 0; x < 3; ++x) {
        const Floats gap = load(&tile.lightness[row + y][i + x]) - centre;
        total += rise[y][x] = select(isnan(gap), Floats(0.f), gap);
      }
    }
    const Floats gx = 0.5f * (rise[1][2] - rise[1][0]), gy = 0.5f * (rise[2][1] - rise[0][1]);
    const Floats gradient = sqrt(gx * gx + gy * gy), inverse = 1.f / (gradient + 1e-4f);
    store(out[kCount] + i, select(isnan(centre), Floats(0.f), Floats(1.f)));
    store(out[kGradient] + i, gradient);
    store(out[kDetail] + i, abs(total) * (1.f / 9));
    store(out[kAxial] + i, (gx * gx - gy * gy) * inverse);
    store(out[kDiagonal] + i, 2.f * gx * gy * inverse);
  }
}

void texture(TextureTile& tile, size_t rows, size_t columns) {
  constexpr size_t kSide = 5;
  constexpr float kFlat = 0.02f;  // a gradient, in range bandwidths a pixel, that is no texture
  const size_t wide = (columns + kLanes - 1) / kLanes * kLanes + kSide - 1;
  MeasuredRow recent[kSide], tall;
  for (size_t row = 0; row < rows + kSide - 1; ++row) {
    measure_row(tile, row, wide, recent[row % kSide]);
    if (row < kSide - 1) continue;
    const size_t top = row - (kSide - 1);
    for (size_t m = 0; m < kMeasures; ++m) {
      for (size_t i = 0; i < wide; i += kLanes) {
        Floats sum(0.f);
        for (size_t y = top; y <= row; ++y) sum += load(recent[y % kSide][m] + i);
        store(tall[m] + i, sum);
      }
    }
    for (size_t i = 0; i < columns; i += kLanes) {
      Floats sum[kMeasures];
      for (size_t m = 0; m < kMeasures; ++m) {
        sum[m] = 0.f;
        for (size_t x = 0; x < kSide; ++x) sum[m] += load(tall[m] + i + x);
      }
      const Floats count = max(sum[kCount], Floats(1.f)), flat = kFlat * count;
      const Floats energy = sum[kGradient] + flat;
      store(tile.features[0][top] + i, log(energy / count));
      store(tile.features[1][top] + i,
            log((sum[kDetail] + 0.25f * flat) / (sum[kGradient] + 0.25f * flat)));
      store(tile.features[2][top] + i, sum[kAxial] / energy);
      store(tile.features[3][top] + i, sum[kDiagonal] / energy);
    }
  }
}

}  // namespace

const PixelKernels pixel_kernels = {rgb_to_lab, lab_to_rgb,     link_levels, keep_better,
                                    project,    nearest_centre, texture};

}  // namespace votefield::VOTEFIELD_ISA
