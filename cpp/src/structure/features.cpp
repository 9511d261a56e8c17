#include "structure/features.hpp"

#include <cmath>
#include <optional>

#include "structure/tensor_tile.hpp"

// Derivatives are per sigma, which makes them contrasts and the same along every axis.

namespace votefield {
namespace {

using std::size_t;
using Position = PerAxis<size_t>;

constexpr double kSqrtTwoPi = 2.5066282746310002;
// These make the contrast that of a step, and of a bar two sigmas wide.
constexpr double kEdgeGain = kSqrtTwoPi, kRidgeGain = 2.07;
// Differences under this share of a value are the blur's rounding.
constexpr double kRounding = 1e-13;

// Differences about a pixel, or about the nearest one that has all its neighbours.
class Stencil {
 public:
  Stencil(const Blurred& image, Position at) : sigma_(image.sigma) {
    for (size_t k = 0; k < 3; ++k) {
      const bool room = image.shape[k] >= 3;
      if (room) at[k] = std::clamp<size_t>(at[k], 1, image.shape[k] - 2);
      steps_[k] = room ? image.strides[k] : 0;
    }
    centre_ = image.at(at);
  }

  double slope(size_t k) const {
    return (centre_[steps_[k]] - centre_[-steps_[k]]) / 2 * sigma_[k];
  }
  double curvature(size_t a, size_t b) const {
    const std::ptrdiff_t p = steps_[a], q = steps_[b];
    const double difference =
        a == b ? centre_[p] + centre_[-p] - 2 * *centre_
               : (centre_[p + q] - centre_[p - q] - (centre_[q - p] - centre_[-p - q])) / 4;
    return difference * sigma_[a] * sigma_[b];
  }

 private:
  const PerAxis<double>& sigma_;
  const double* centre_;
  PerAxis<std::ptrdiff_t> steps_;
};

// Where the parabola through three values peaks, if the middle one is a maximum. Of two equal
// values only the first is.
std::optional<double> peak_offset(double before, double here, double after) {
  if (!(here > before && here >= after)) return {};
  return (after - before) / (2 * ((here - before) + (here - after)));
}

// Examines pixels, and gathers the pieces at them. Axes count from 0 to 2, also in an image.
class Finder {
 public:
  Finder(const Pixels& pixels, const Blurred& image, const PerAxis<double>& bandwidth, Crest kind,
         double threshold)
      : pixels_(pixels),
        image_(image),
        bandwidth_(bandwidth),
        kind_(kind),
        threshold_(threshold),
        dim_(pixels.rank),
        first_(3 - dim_),
        hessians_(dim_) {
    std::ranges::transform(bandwidth, spacing_.begin(), piece_spacing);
  }

  void scan(const Run& run) {
    const bool edges = kind_ == Crest::edge;
    // A feature's derivative along the axis that crosses it best is at least this.
    const double least = threshold_ / (edges ? kEdgeGain * std::sqrt(dim_) : kRidgeGain * dim_);
    double marks[kRunLength] = {};
    for (size_t k = first_; k < 3; ++k) mark(run, k, edges, least, marks);
    std::uint32_t marked[kRunLength];
    size_t count = 0;
    for (size_t i = 0; i < run.count; ++i) {
      marked[count] = i;
      count += (marks[i] != 0) & pixels_.present[run.first + i];
    }
    for (const size_t i : std::span(marked, count)) {
      const Position at = {run.at[0], run.at[1], run.at[2] + i};
      edges ? examine_edge(at) : enqueue(at);
    }
  }

  // Examines the ridge candidates that wait, together, as their eigenvectors are found in lanes.
  void flush() {
    hessians_.clear(waiting_.size());
    for (size_t i = 0; i < waiting_.size(); ++i) {
      const Stencil stencil(image_, waiting_[i]);
      for (size_t a = 0; a < dim_; ++a) {
        for (size_t b = a; b < dim_; ++b) {
          const double curvature = stencil.curvature(first_ + a, first_ + b);
          hessians_.entry(i, a, b) = std::isnan(curvature) ? 0 : curvature;
        }
      }
    }
    hessians_.decompose();
    for (size_t i = 0; i < waiting_.size(); ++i) examine_ridge(i);
    waiting_.clear();
  }

  Crests found;

 private:
  bool is_inside(const Position& at, size_t k, size_t margin) const {
    return at[k] >= margin && at[k] + margin < image_.shape[k];
  }

  // Marks the pixels where the value, or its slope, has an extreme along axis k.
  void mark(const Run& run, size_t k, bool edges, double least, double* __restrict marks) const {
    const size_t margin = edges ? 2 : 1, length = image_.shape[k];
    if (length <= 2 * margin || (k < 2 && !is_inside(run.at, k, margin))) return;
    const auto before = [&](size_t column) {
      return std::clamp(column, run.at[2], run.at[2] + run.count) - run.at[2];
    };
    const std::ptrdiff_t begin = k < 2 ? 0 : before(margin);
    const std::ptrdiff_t end = k < 2 ? run.count : before(length - margin);
    const std::ptrdiff_t step = image_.strides[k];
    const double *value = image_.at(run.at), sigma = image_.sigma[k];
    const double needed = edges ? 2 * least / sigma : least / (sigma * sigma);
    for (std::ptrdiff_t i = begin; edges && i < end; ++i) {
      const double rise = std::abs(value[i + step] - value[i - step]);
      const bool over_before = rise > std::abs(value[i] - value[i - 2 * step]);
      const bool over_after = rise >= std::abs(value[i + 2 * step] - value[i]);
      const bool steep = rise > needed + kRounding * std::abs(value[i]);
      marks[i] += (over_before & over_after & steep) ? 1.0 : 0.0;
    }
    for (std::ptrdiff_t i = begin; !edges && i < end; ++i) {
      const double a = value[i] - value[i - step], b = value[i] - value[i + step];
      const bool curved = std::abs(a + b) > needed + kRounding * std::abs(value[i]);
      marks[i] += (curved & (a * b >= 0)) ? 1.0 : 0.0;
    }
  }

  void enqueue(const Position& at) {
    waiting_.push_back(at);
    if (waiting_.size() == TensorTile::kSize) flush();
  }

  // The axis that a direction follows best, when its entries are weighed by `weight(axis)`.
  template <class Weight>
  size_t main_axis(const float* direction, const Weight& weight) const {
    const auto size = [&](size_t k) { return std::abs(direction[k - first_]) * weight(k); };
    size_t best = first_;
    for (size_t k = first_ + 1; k < 3; ++k) best = size(k) > size(best) ? k : best;
    return best;
  }
  size_t axis_across(const float* normal) const {
    return main_axis(normal, [&](size_t k) { return 1 / bandwidth_[k]; });
  }

  // Keeps a piece that peaks, by `offsets`, along some axes, and runs along the others. `cosine` is
  // between it and those others.
  void keep(Piece piece, const Position& at, const PerAxis<std::optional<double>>& offsets,
            double cosine, bool dark) {
    double extent = 1 / std::abs(cosine);
    for (size_t k = first_; k < 3; ++k) {
      piece.position[k - first_] = at[k] + offsets[k].value_or(0);
      if (offsets[k]) continue;
      if (spacing_[k] > 1 && at[k] % spacing_[k] != std::min(spacing_[k], image_.shape[k]) / 2)
        return;
      extent *= spacing_[k] / (bandwidth_[k] * kSqrtTwoPi);
    }
    piece.extent = extent;
    found[dark].push_back(piece);
  }

  void examine_edge(const Position& at) {
    const Stencil stencil(image_, at);
    double slope[3] = {}, squared = 0;
    for (size_t k = first_; k < 3; ++k) squared += std::pow(slope[k] = stencil.slope(k), 2);
    const double length = std::sqrt(squared);
    if (!(kEdgeGain * length > threshold_)) return;
    Piece piece{.position = {},
                .directions = {},
                .rank = 1,
                .contrast = static_cast<float>(kEdgeGain * length),
                .extent = 0};
    for (size_t k = first_; k < 3; ++k) piece.directions[0][k - first_] = slope[k] / length;

    const size_t axis = axis_across(piece.directions[0]);
    if (!is_inside(at, axis, 2)) return;
    const std::ptrdiff_t step = image_.strides[axis];
    const auto rise = [&](const double* value) { return std::abs(value[step] - value[-step]); };
    const double* value = image_.at(at);
    const double before = rise(value - step), here = rise(value), after = rise(value + step);
    PerAxis<std::optional<double>> offsets;
    offsets[axis] = peak_offset(before, here, after);
    if (!offsets[axis]) return;
    // Any ripple makes a peak on a ramp. So edges blurred over more than some sigmas count less.
    constexpr double kWidest = 3;
    const double cosine = piece.directions[0][axis - first_];
    const double sharpness =
        (2 - (before + after) / here) * std::pow(image_.sigma[axis] / cosine, 2);
    piece.contrast *= std::min(1.0, kWidest * kWidest * sharpness);
    if (piece.contrast > threshold_) keep(piece, at, offsets, cosine, false);
  }

  // A ridge curves much more across than along. Its slope and its fall along itself are taken off
  // its contrast, so that spots and the flanks of tubes have none.
  void examine_ridge(size_t i) {
    const Position& at = waiting_[i];
    const bool dark = hessians_.value(i, 0) + hessians_.value(i, dim_ - 1) > 0;
    const double sign = dark ? -1 : 1;
    const auto place = [&](size_t k) { return dark ? k : dim_ - 1 - k; };
    const auto curvature = [&](size_t k) { return -sign * hessians_.value(i, place(k)); };
    const size_t rank = dim_ == 3 && curvature(1) > curvature(0) / 2 ? 2 : 1;
    double excess = curvature(rank - 1) - std::max(curvature(rank), 0.0);
    if (!(kRidgeGain * excess > threshold_)) return;

    Piece piece{};
    const Stencil stencil(image_, at);
    double squared_slope = 0;
    for (size_t k = 0; k < dim_; ++k) {
      double along = 0;
      for (size_t a = 0; a < dim_; ++a) {
        piece.directions[k][a] = hessians_.direction(i, place(k), a);
        along += piece.directions[k][a] * stencil.slope(first_ + a);
      }
      if (k >= rank) squared_slope += along * along;
    }
    excess -= std::sqrt(squared_slope);
    if (!(kRidgeGain * excess > threshold_)) return;
    piece.rank = rank;
    piece.contrast = kRidgeGain * excess;

    // A curve or sheet peaks along one axis. A tube runs along one, and peaks along the others.
    const float* direction = piece.directions[rank == 1 ? 0 : 2];
    const size_t axis = rank == 1 ? axis_across(direction)
                                  : main_axis(direction, [&](size_t k) { return bandwidth_[k]; });
    const double* value = image_.at(at);
    PerAxis<std::optional<double>> offsets;
    for (size_t k = first_; k < 3; ++k) {
      if ((k == axis) != (rank == 1)) continue;
      if (!is_inside(at, k, 1)) return;
      const std::ptrdiff_t step = image_.strides[k];
      offsets[k] = peak_offset(sign * value[-step], sign * *value, sign * value[step]);
      if (!offsets[k]) return;
    }
    if (kind_ == Crest::two_sided_ridge) {
      piece.contrast = std::min<double>(piece.contrast, contrast_to_flanks(piece, at, sign));
      if (!(piece.contrast > threshold_)) return;
    }
    keep(piece, at, offsets, direction[axis - first_], dark);
  }

  // From the least fall to a flank. It is more than the contrast of a bar up to four sigmas wide.
  double contrast_to_flanks(const Piece& piece, const Position& at, double sign) const {
    constexpr double kSigmasAway = 2.5, kGain = 2;
    double fall = INFINITY;
    for (const float* normal : std::span(piece.directions, piece.rank)) {
      for (const double away : {-kSigmasAway, kSigmasAway}) {
        Position flank = at;
        for (size_t k = first_; k < 3; ++k) {
          const double place = at[k] + 0.5 + away * image_.sigma[k] * normal[k - first_];
          flank[k] = std::clamp(place, 0.0, image_.shape[k] - 1.0);
        }
        fall = std::min(fall, sign * (*image_.at(at) - *image_.at(flank)));
      }
    }
    return kGain * fall;
  }

  const Pixels& pixels_;
  const Blurred& image_;
  const PerAxis<double>& bandwidth_;
  const Crest kind_;
  const double threshold_;
  const size_t dim_, first_;
  PerAxis<size_t> spacing_;
  std::vector<Position> waiting_;
  TensorTile hessians_;
};

}  // namespace

// The calmest quarter of the curvatures tells the noise. Where stripes leave no calm part, that is
// too high, and the strongest curvatures set a limit.
double noise_threshold(const Pixels& pixels, const Blurred& image) {
  constexpr size_t kSamples = 8192;
  constexpr double kDeviations = 2, kQuartile = 0.3186, kShareOfStrongest = 0.6;
  const size_t stretch = ceil_div(pixels.lattice.size(), kSamples);
  const auto sigmas = std::span(image.sigma).last(pixels.rank);
  const size_t finest = 2 - (std::max_element(sigmas.rbegin(), sigmas.rend()) - sigmas.rbegin());
  std::vector<double> sizes;
  for (size_t n = 0; n < pixels.lattice.size() / stretch; ++n) {
    const size_t pixel = n * stretch + scattered(n, stretch);
    const double curvature =
        Stencil(image, pixels.lattice.position(pixel)).curvature(finest, finest);
    if (pixels.present[pixel] && !std::isnan(curvature)) sizes.push_back(std::abs(curvature));
  }
  if (sizes.empty()) return 0;
  const auto quantile = [&](double share) {
    const auto nth = sizes.begin() + static_cast<size_t>(share * sizes.size());
    std::ranges::nth_element(sizes, nth);
    return *nth;
  };
  return kRidgeGain *
         std::min(kDeviations * quantile(0.25) / kQuartile, kShareOfStrongest * quantile(0.999));
}

size_t piece_spacing(double bandwidth) {
  constexpr double kPiecesPerBandwidth = 8;
  return std::max(1.0, bandwidth / kPiecesPerBandwidth);
}

Crests find_crests(const Pixels& pixels, const Blurred& image, const PerAxis<double>& bandwidth,
                   Crest kind, double threshold) {
  const size_t grain = light_grain(1);
  std::vector<Crests> parts(ceil_div(pixels.lattice.size(), grain));
  parallel_ranges(pixels.lattice.size(), grain, [&](size_t begin, size_t end) {
    Finder finder(pixels, image, bandwidth, kind, threshold);
    pixels.lattice.for_each_run(begin, end, [&](const Run& run) { finder.scan(run); });
    finder.flush();
    parts[begin / grain] = std::move(finder.found);
  });

  Crests crests;
  parallel_for(crests.size(), [&](size_t dark, size_t) {
    size_t count = 0;
    for (const Crests& part : parts) count += part[dark].size();
    crests[dark].reserve(count);
    for (const Crests& part : parts) {
      crests[dark].insert(crests[dark].end(), part[dark].begin(), part[dark].end());
    }
  });
  return crests;
}

}  // namespace votefield
