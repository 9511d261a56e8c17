#include "segmentation/window_kernels.hpp"

#include <numbers>

#include "base/simd_exp.hpp"

// The lanes lie within one pixel's window, so each pixel takes only the steps that it needs.

namespace votefield::VOTEFIELD_ISA {
namespace {

using std::ptrdiff_t;
using std::size_t;
constexpr ptrdiff_t kLanes = Floats::size;

// A path's numbers, and the sums of a step: three axes, then the channels.
constexpr size_t kAxes = 3;

// Offsets from a pixel along one axis, both ends included.
struct Span {
  ptrdiff_t first, last;
};

// Where a path is, relative to the pixel that it started from, and what its window covers.
struct Place {
  VOTEFIELD_INLINE Place(const Window& window, const size_t* at, size_t along, const float* path,
                         bool volume) {
    const auto ceiling = [](float x) {
      const auto whole = static_cast<ptrdiff_t>(x);
      return whole + (static_cast<float>(whole) < x);
    };
    for (size_t axis = volume ? 0 : 1; axis < kAxes; ++axis) {
      const auto pixel = static_cast<ptrdiff_t>(at[axis] + (axis == 2 ? along : 0));
      const ptrdiff_t size = window.shape[axis];
      origin = origin * size + pixel;
      moved[axis] = path[axis];
      // The length does not depend on the path, which keeps the loops over it predictable.
      const ptrdiff_t first = ceiling(moved[axis] - window.radii[axis]);
      const ptrdiff_t last = first + ceiling(2 * window.radii[axis]) - 1;
      spans[axis] = {first < -pixel ? -pixel : first,
                     last < size - pixel ? last : size - pixel - 1};
    }
  }

  // In bandwidths.
  VOTEFIELD_INLINE float gap(const Window& window, size_t axis, ptrdiff_t offset) const {
    return (static_cast<float>(offset) - moved[axis]) * window.inverse_bandwidths[axis];
  }

  VOTEFIELD_INLINE ptrdiff_t index(const Window& window, ptrdiff_t z, ptrdiff_t y,
                                   ptrdiff_t x) const {
    return origin + (z * window.shape[1] + y) * window.shape[2] + x;
  }

  ptrdiff_t origin = 0;
  float moved[kAxes] = {};
  Span spans[kAxes] = {};
};

VOTEFIELD_INLINE Floats gaussian(Floats squared) {
  return exp2_of<5, float>(squared * (-0.5f * std::numbers::log2e_v<float>));
}

// A window of up to 8 columns would leave half of a 16-lane vector idle, so that takes two rows.
template <ptrdiff_t RowsAtOnce>
VOTEFIELD_INLINE Floats load_rows(const float* first, [[maybe_unused]] const float* second) {
#ifdef __AVX512DQ__
  if constexpr (RowsAtOnce == 2) {
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm256_loadu_ps(first)),
                              _mm256_loadu_ps(second), 1);
  }
#endif
  return load(first);
}

// Lane i of the result is the sum of vectors[i], which are overwritten.
VOTEFIELD_INLINE Floats lane_totals(Floats (&vectors)[kLanes]) {
#ifdef __AVX512F__  // where xsimd's haddp returns the lanes out of order
  const __m512i even = _mm512_cvttps_epi32(2.f * lane_numbers<float>());
  const __m512i odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
  VOTEFIELD_UNROLL
  for (ptrdiff_t count = kLanes / 2; count > 0; count /= 2) {
    VOTEFIELD_UNROLL
    for (ptrdiff_t i = 0; i < count; ++i) {
      const Floats a = vectors[2 * i], b = vectors[2 * i + 1];
      vectors[i] =
          _mm512_add_ps(_mm512_permutex2var_ps(a, even, b), _mm512_permutex2var_ps(a, odd, b));
    }
  }
  return vectors[0];
#else
  return haddp(vectors);
#endif
}

// Sums the votes on one path into column `slot`, lane by lane: the weighted gaps along the axes and
// channels, and last the weights.
template <size_t Channels, bool Gaussian, ptrdiff_t RowsAtOnce>
VOTEFIELD_INLINE void gather_votes(const Window& window, const Place& place, const float* path,
                                   Floats (*sums)[kLanes], size_t slot) {
  constexpr ptrdiff_t kWidth = kLanes / RowsAtOnce;
  const Floats lane_row = floor(lane_numbers<float>() * (1.f / kWidth));
  const Floats lane_column = lane_numbers<float>() - lane_row * float{kWidth};
  const auto& [slices, rows, columns] = place.spans;
  const auto& inverse = window.inverse_bandwidths;
  const size_t stride = window.image.stride;
  const float* absent = window.image.data + window.shape[0] * window.shape[1] * window.shape[2];

  Floats total(0.f), pull[kAxes + Channels], value[Channels];
  for (Floats& sum : pull) sum = 0.f;
  for (size_t c = 0; c < Channels; ++c) value[c] = path[(kAxes + c) * kRunLength];
  for (ptrdiff_t z = slices.first; z <= slices.last; ++z) {
    const float dz = place.gap(window, 0, z);
    for (ptrdiff_t x = columns.first; x <= columns.last; x += kWidth) {
      const Floats dx = lane_column * inverse[2] + place.gap(window, 2, x);
      const Floats across = select(lane_column <= static_cast<float>(columns.last - x),
                                   dx * dx + dz * dz, Floats(window.squared_edge));
      Floats dy = lane_row * inverse[1] + place.gap(window, 1, rows.first), weights(0.f);
      for (ptrdiff_t y = rows.first; y <= rows.last;
           y += RowsAtOnce, dy += RowsAtOnce * inverse[1]) {
        const float* voters = window.image.data + place.index(window, z, y, x);
        const float* below = y < rows.last ? voters + window.shape[2] : absent;
        Floats squared = fma(dy, dy, across), gaps[Channels];
        for (size_t c = 0; c < Channels; ++c) {
          gaps[c] = load_rows<RowsAtOnce>(voters + c * stride, below + c * stride) - value[c];
          squared = fma(gaps[c], gaps[c], squared);
        }
        const auto inside = squared < window.squared_edge;  // false for absent pixels
        const Floats weight = Gaussian ? gaussian(squared) : 1.f;
        const auto add = [&](Floats& sum, Floats term) {
          sum = select(inside, Gaussian ? fma(weight, term, sum) : sum + term, sum);
        };
        add(weights, 1.f);
        add(pull[1], dy);
        for (size_t c = 0; c < Channels; ++c) add(pull[kAxes + c], gaps[c]);
      }
      total += weights;
      pull[0] += weights * dz;
      pull[2] += weights * dx;
    }
  }
  for (size_t k = 0; k < kAxes + Channels; ++k) sums[k][slot] = pull[k];
  sums[kAxes + Channels][slot] = total;
}

// Some of the paths of a run, which take a step together.
struct Party {
  const size_t* at;
  float* paths;
  const unsigned short* members;
  size_t count;  // at most kLanes
  float squared_steps[kLanes];
};

// The lanes are columns of the window. Adding them up is cheap only for many paths at once.
template <size_t Channels, bool Gaussian, bool Volume, ptrdiff_t RowsAtOnce>
void step_party(const Window& given, Party& party) {
  const Window window = given;  // so that no store can alias it
  Floats sums[kAxes + Channels + 1][kLanes];
  for (size_t slot = 0; slot < party.count; ++slot) {
    const float* path = party.paths + party.members[slot];
    const float moved[kAxes] = {path[0], path[kRunLength], path[2 * kRunLength]};
    const Place place(window, party.at, party.members[slot], moved, Volume);
    gather_votes<Channels, Gaussian, RowsAtOnce>(window, place, path, sums, slot);
  }
  for (size_t slot = party.count; slot < kLanes; ++slot) {
    for (auto& row : sums) row[slot] = 0.f;
  }
  const Floats votes = lane_totals(sums[kAxes + Channels]);
  const Floats share = select(votes > 0.f, 1.f / votes, Floats(0.f));
  Floats squared(0.f);
  for (size_t k = Volume ? 0 : 1; k < kAxes + Channels; ++k) {
    const Floats shift = share * lane_totals(sums[k]);
    squared = fma(shift, shift, squared);
    float shifts[kLanes];
    store(shifts, k < kAxes ? shift / window.inverse_bandwidths[k] : shift);
    for (size_t slot = 0; slot < party.count; ++slot) {
      party.paths[k * kRunLength + party.members[slot]] += shifts[slot];
    }
  }
  store(party.squared_steps, squared);
}

using Step = void (*)(const Window&, Party&);

template <size_t Channels, bool Gaussian, bool Volume>
Step step_for_width(const Window& window) {
  if constexpr (kLanes == 16 && !Gaussian) {
    if (window.radii[2] <= kLanes / 4) return step_party<Channels, Gaussian, Volume, 2>;
  }
  return step_party<Channels, Gaussian, Volume, 1>;
}

template <size_t Channels = 1>
Step step_for(const Window& window) {
  if constexpr (Channels < Window::kFewChannels) {
    if (window.image.channels > Channels) return step_for<Channels + 1>(window);
  }
  if (window.gaussian) return step_for_width<Channels, true, true>(window);
  return window.shape[0] > 1 ? step_for_width<Channels, false, true>(window)
                             : step_for_width<Channels, false, false>(window);
}

// `moved` has its three numbers `step` apart.
bool strays(const Window& window, const size_t* at, size_t along, const float* moved, size_t step) {
  bool outside = false;
  for (size_t axis = 0; axis < kAxes; ++axis) {
    const double place =
        static_cast<double>(at[axis] + (axis == 2 ? along : 0)) + moved[axis * step];
    outside |= place < window.lowest[axis] || place > window.highest[axis];
  }
  return outside;
}

bool climb(const Window& window, const size_t* at, size_t count, float* paths) {
  const float* start =
      window.image.data + (at[0] * window.shape[1] + at[1]) * window.shape[2] + at[2];
  for (size_t k = 0; k < kAxes + window.image.channels; ++k) {
    for (size_t i = 0; i < count; i += kLanes) {
      store(paths + k * kRunLength + i,
            k < kAxes ? Floats(0.f) : load(start + (k - kAxes) * window.image.stride + i));
    }
  }
  unsigned short moving[kRunLength];
  size_t left = 0;
  for (size_t i = 0; i < count; ++i) {
    moving[left] = static_cast<unsigned short>(i);
    left += start[i] == start[i];
  }
  const Step step = step_for(window);
  for (size_t steps = 0; steps < window.max_steps && left > 0; ++steps) {
    const size_t before = left;
    left = 0;
    for (size_t first = 0; first < before; first += kLanes) {
      const size_t rest = before - first;
      Party party{at, paths, moving + first, rest < kLanes ? rest : kLanes, {}};
      step(window, party);
      for (size_t slot = 0; slot < party.count; ++slot) {
        moving[left] = moving[first + slot];
        left += party.squared_steps[slot] >= window.squared_rest;
      }
    }
    for (size_t i = 0; window.cropped && i < left; ++i) {
      if (strays(window, at, moving[i], paths + moving[i], kRunLength)) return true;
    }
  }
  return false;
}

// The lanes are channels. Returns the squared length of the step.
float step_spectrum(const Window& window, const Place& place, float* moved, float* value,
                    float* pull) {
  const size_t width = window.pixel_stride;
  for (size_t c = 0; c < width; c += kLanes) store(pull + c, Floats(0.f));
  float total = 0, drift[kAxes] = {};
  for (ptrdiff_t z = place.spans[0].first; z <= place.spans[0].last; ++z) {
    for (ptrdiff_t y = place.spans[1].first; y <= place.spans[1].last; ++y) {
      for (ptrdiff_t x = place.spans[2].first; x <= place.spans[2].last; ++x) {
        const float gaps[kAxes] = {place.gap(window, 0, z), place.gap(window, 1, y),
                                   place.gap(window, 2, x)};
        float squared = gaps[0] * gaps[0] + gaps[1] * gaps[1] + gaps[2] * gaps[2];
        if (squared >= window.squared_edge) continue;
        const float* voter =
            window.pixels + static_cast<size_t>(place.index(window, z, y, x)) * width;
        Floats squares(0.f);
        for (size_t c = 0; c < width; c += kLanes) {
          const Floats gap = load(voter + c) - load(value + c);
          squares = fma(gap, gap, squares);
        }
        squared += reduce_add(squares);
        if (!(squared < window.squared_edge)) continue;
        const float weight = window.gaussian ? gaussian(squared).get(0) : 1;
        total += weight;
        for (size_t axis = 0; axis < kAxes; ++axis) drift[axis] += weight * gaps[axis];
        for (size_t c = 0; c < width; c += kLanes) {
          store(pull + c, load(pull + c) + weight * (load(voter + c) - load(value + c)));
        }
      }
    }
  }
  const float share = total > 0 ? 1 / total : 0;
  Floats squares(0.f);
  for (size_t c = 0; c < width; c += kLanes) {
    const Floats shift = share * load(pull + c);
    store(value + c, load(value + c) + shift);
    squares = fma(shift, shift, squares);
  }
  float squared_step = reduce_add(squares);
  for (size_t axis = 0; axis < kAxes; ++axis) {
    const float shift = share * drift[axis];
    moved[axis] += shift / window.inverse_bandwidths[axis];
    squared_step += shift * shift;
  }
  return squared_step;
}

bool climb_spectrum(const Window& given, const size_t* at, size_t along, float* moved, float* value,
                    float* scratch) {
  const Window window = given;
  for (size_t steps = 0; steps < window.max_steps; ++steps) {
    const Place place(window, at, along, moved, true);
    if (step_spectrum(window, place, moved, value, scratch) < window.squared_rest) break;
    if (window.cropped && strays(window, at, along, moved, 1)) return true;
  }
  return false;
}

}  // namespace

const WindowKernels window_kernels = {climb, climb_spectrum};

}  // namespace votefield::VOTEFIELD_ISA
