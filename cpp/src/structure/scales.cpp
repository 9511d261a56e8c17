#include "structure/scales.hpp"

#include <cmath>
#include <span>

namespace votefield {
namespace {

using std::size_t;

// One blur of the image. Lengths are in its own pixels, each `step` of the image's long.
struct Scale {
  PerAxis<double> sigma, bandwidth;
  PerAxis<size_t> step = {1, 1, 1};
  Crests crests = {};  // in the image's pixels
};

// The mean of each block of a blurred image, or NaN where none of its pixels is present.
Buffer<double> block_means(const Pixels& pixels, const Blurred& image, const Lattice& blocks,
                           const PerAxis<size_t>& sides) {
  Buffer<double> means(blocks.size());
  blocks.parallel_runs(light_grain(4), [&](const Run& run, size_t) {
    double sums[kRunLength] = {}, counts[kRunLength] = {};
    for (size_t row = 0; row < sides[0] * sides[1]; ++row) {
      const PerAxis<size_t> at = {run.at[0] * sides[0] + row / sides[1],
                                  run.at[1] * sides[1] + row % sides[1], run.at[2] * sides[2]};
      const double* values = image.at(at);
      const std::uint8_t* present = &pixels.present[pixels.lattice.run_at(at, 1).first];
      for (size_t i = 0; i < run.count; ++i) {
        // A block is one or two pixels long, and to count one twice changes no mean.
        for (const size_t j : {i * sides[2], (i + 1) * sides[2] - 1}) {
          sums[i] += present[j] ? values[j] : 0;
          counts[i] += present[j];
        }
      }
    }
    for (size_t i = 0; i < run.count; ++i) means[run.first + i] = sums[i] / counts[i];
  });
  return means;
}

// Adds scales until there are `count`. `image` is the last one. Each has twice the blur of the one
// before, and half its pixels along the axes where neither the blur nor the votes need them.
void add_wider_scales(const Pixels& pixels, const Blurred& image, double threshold, size_t count,
                      std::vector<Scale>& scales) {
  constexpr double kLeastSigma = 0.75, kLeastBandwidth = 2;
  constexpr size_t kLeastLength = 4;
  if (scales.size() == count) return;
  Scale next{scales.back().sigma, scales.back().bandwidth, scales.back().step};
  Lattice blocks = pixels.lattice;
  PerAxis<size_t> sides;
  PerAxis<double> blur_so_far;
  for (size_t k = 0; k < 3; ++k) {
    const bool halve = next.sigma[k] >= kLeastSigma && next.bandwidth[k] >= 2 * kLeastBandwidth &&
                       blocks.shape[k] >= 2 * kLeastLength;
    sides[k] = halve ? 2 : 1;
    blur_so_far[k] = halve ? std::hypot(next.sigma[k], 0.5) / 2 : next.sigma[k];
    blocks.shape[k] /= sides[k];
    next.step[k] *= sides[k];
    next.sigma[k] *= 2.0 / sides[k];
    next.bandwidth[k] /= sides[k];
  }
  const Buffer<double> means = block_means(pixels, image, blocks, sides);
  const ImageView view{means.data(), {blocks.shape.end() - pixels.rank, blocks.shape.end()}};
  const Pixels fewer(view);
  const Blurred wider(fewer, next.sigma, blur_so_far);
  next.crests = find_crests(fewer, wider, next.bandwidth, Crest::two_sided_ridge, threshold);
  for (std::vector<Piece>& pieces : next.crests) {
    for (Piece& piece : pieces) {
      for (size_t a = 0; a < pixels.rank; ++a) {
        piece.position[a] = (piece.position[a] + 0.5) * next.step[3 - pixels.rank + a] - 0.5;
      }
    }
  }
  scales.push_back(std::move(next));
  add_wider_scales(fewer, wider, threshold, count, scales);
}

// Thin ridges count more, as the ground between them is a wide ridge of the other sign.
bool dark_stands_out(std::span<const Scale> scales) {
  double excess = 0, weight = 1;
  for (const Scale& scale : scales) {
    for (const bool dark : {false, true}) {
      for (const Piece& piece : scale.crests[dark]) {
        excess += (dark ? weight : -weight) * std::pow(piece.contrast, 2.0) * piece.extent;
      }
    }
    weight /= 4;
  }
  return excess > 0;
}

// The greatest contrast in each cell of a grid. A cell is a sigma wide, and no less than the step
// between pieces.
class ContrastMap {
 public:
  ContrastMap(const Pixels& pixels, const Scale& scale) : dim_(pixels.rank) {
    size_t size = 1;
    for (size_t a = dim_; a-- > 0;) {
      const size_t k = 3 - dim_ + a;
      const double side = std::max<double>(scale.sigma[k], piece_spacing(scale.bandwidth[k]));
      cells_per_pixel_[a] = 1 / (side * scale.step[k]);
      strides_[a] = size;
      size *= static_cast<size_t>(pixels.lattice.shape[k] * cells_per_pixel_[a]) + 3;
    }
    contrasts_.resize(size);
    for (size_t a = 0; a < dim_; ++a) {
      for (size_t i = 0, count = around_.size(); i < count; ++i) {
        around_.insert(around_.end(), {around_[i] - strides_[a], around_[i] + strides_[a]});
      }
    }
  }

  void add(const Piece& piece) { raise(cell(piece), piece); }
  // Also to the cells on either side of it.
  void add_with_flanks(const Piece& piece) {
    add(piece);
    for (const float* normal : std::span(piece.directions, piece.rank)) {
      for (const double side : {-1, 1}) raise(cell(piece, normal, side), piece);
    }
  }

  bool exceeds_at(const Piece& piece) const { return contrasts_[cell(piece)] > piece.contrast; }
  bool exceeds_around(const Piece& piece) const {
    const float* middle = &contrasts_[cell(piece)];
    return std::ranges::any_of(around_, [&](auto step) { return middle[step] > piece.contrast; });
  }

 private:
  // That of a piece, or the one that lies `cells` away in a direction. The grid has a margin of 1.
  size_t cell(const Piece& piece, const float* direction = nullptr, double cells = 0) const {
    size_t index = 0;
    for (size_t a = 0; a < dim_; ++a) {
      const double place = (piece.position[a] + 0.5) * cells_per_pixel_[a] + 1;
      const double shift = direction ? cells * direction[a] : 0;
      index += static_cast<std::ptrdiff_t>(place + shift) * strides_[a];
    }
    return index;
  }
  void raise(size_t index, const Piece& piece) {
    contrasts_[index] = std::max(contrasts_[index], piece.contrast);
  }

  size_t dim_;
  PerAxis<double> cells_per_pixel_;
  PerAxis<std::ptrdiff_t> strides_;
  std::vector<std::ptrdiff_t> around_ = {0};
  std::vector<float> contrasts_;
};

// A wide piece beside a stronger narrow one is only its blur, or that of several. A narrow piece on
// a stronger wide one is the same ridge, or its texture.
void merge_wider(const Pixels& pixels, const Scale& scale, std::vector<Piece>& wide,
                 std::vector<Piece>& pieces) {
  if (wide.empty()) return;
  {
    ContrastMap narrower(pixels, scale);
    for (const Piece& piece : pieces) narrower.add(piece);
    std::erase_if(wide, [&](const Piece& piece) { return narrower.exceeds_around(piece); });
  }
  if (wide.empty()) return;
  ContrastMap wider(pixels, scale);
  for (const Piece& piece : wide) wider.add_with_flanks(piece);
  std::erase_if(pieces, [&](const Piece& piece) { return wider.exceeds_at(piece); });
  pieces.insert(pieces.end(), wide.begin(), wide.end());
}

}  // namespace

std::vector<Piece> find_pieces(const Pixels& pixels, const PerAxis<double>& bandwidth,
                               ImageVoteOptions& options) {
  const bool edges = options.feature == Feature::edges;
  std::vector<Scale> scales = {{bandwidth, bandwidth}};
  for (double& width : scales[0].sigma) width *= *options.sigma / std::ranges::max(bandwidth);
  {
    const Blurred image(pixels, scales[0].sigma);
    if (!options.threshold) options.threshold = noise_threshold(pixels, image);
    scales[0].crests = find_crests(pixels, image, bandwidth, edges ? Crest::edge : Crest::ridge,
                                   *options.threshold);
    if (!edges) add_wider_scales(pixels, image, *options.threshold, options.scales, scales);
  }
  if (options.feature == Feature::ridges) {
    options.feature = dark_stands_out(scales) ? Feature::dark : Feature::bright;
  }
  const bool dark = options.feature == Feature::dark;
  std::vector<Piece> pieces = std::move(scales[0].crests[dark]);
  for (Scale& scale : std::span(scales).subspan(1)) {
    merge_wider(pixels, scale, scale.crests[dark], pieces);
    checkpoint();
  }
  return pieces;
}

}  // namespace votefield
