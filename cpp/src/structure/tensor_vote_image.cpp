#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>

#include "base/progress.hpp"
#include "base/require.hpp"
#include "structure/collector.hpp"
#include "structure/scales.hpp"
#include "votefield/structure.hpp"

namespace votefield {
namespace {

using std::size_t;

// Shorter than for points. What a curve or sheet loses by it is under 1% of its votes.
constexpr Reach kReach = {9, 10};

constexpr std::string_view kFeatureNames[] = {"ridges", "bright", "dark", "edges"};

// The bandwidth on each of three axes. Fills in `sigma`.
PerAxis<double> check_options(const Pixels& pixels, ImageVoteOptions& options) {
  constexpr double kLeast = 0.1, kMost = 1e5, kBandwidthsPerSigma = 6;
  constexpr std::int64_t kMostScales = 8;
  const std::vector<double>& given = options.bandwidth;
  require(given.size() == 1 || given.size() == pixels.rank, "bandwidth has ", given.size(),
          " entries, but image has ", pixels.rank, " axes.");
  const auto require_length = [&](double length, const char* name) {
    require(length >= kLeast && length <= kMost, name, " must be from ", kLeast, " to ", kMost,
            " pixels, got ", length, ".");
  };
  for (const double width : given) require_length(width, "bandwidth");
  if (options.sigma) require_length(*options.sigma, "sigma");
  require(!options.threshold || (*options.threshold >= 0 && std::isfinite(*options.threshold)),
          "threshold must be finite and not negative, got ", options.threshold.value_or(0), ".");
  require(options.scales >= 1 && options.scales <= kMostScales, "scales must be from 1 to ",
          kMostScales, ", got ", options.scales, ".");
  require_passes(options.passes);

  const double widest = std::ranges::max(given);
  if (!options.sigma) options.sigma = std::max(1.0, widest / kBandwidthsPerSigma);
  PerAxis<double> bandwidth = {widest, widest, widest};
  std::ranges::copy(given, bandwidth.end() - given.size());
  return bandwidth;
}

// The results are floats in the image's units.
void require_float_range(const Pixels& pixels) {
  constexpr double kLeast = 1e-25, kMost = 1e25;
  const auto [low, high] = pixels.extremes(0, 1);
  require(high == low || (high - low >= kLeast && high - low <= kMost), "image has values from ",
          low, " to ", high, ", but they must span from ", kLeast, " to ", kMost,
          ". Rescale it, or use valid if they mark missing data.");
}

// Calls `visit(piece, index of its voter)` for the pieces in a slot.
template <class Visit>
void each_piece(const Sites& sites, std::span<const Piece> pieces, size_t slot,
                const Visit& visit) {
  size_t index = sites.rows_before(slot);
  for (const size_t row : sites.rows(slot)) visit(pieces[row], index++);
}

TensorVoters voters_of(const Sites& sites, std::span<const Piece> pieces) {
  const size_t dim = sites.tree.dim();
  TensorVoters voters = TensorVoters::by_row(sites, dim - 1);
  parallel_ranges(sites.tree.size(), 1 << 14, [&](size_t begin, size_t end) {
    for (size_t slot = begin; slot < end; ++slot) {
      each_piece(sites, pieces, slot, [&](const Piece& piece, size_t index) {
        const Voter voter = voters[index];
        voter.set_rank(piece.rank);
        voter.saliency(piece.rank - 1) = piece.contrast * piece.extent;
        for (size_t k = 0; k < piece.rank; ++k)
          std::copy_n(piece.directions[k], dim, voter.normal(k));
      });
    }
  });
  return voters;
}

// Lets the pieces vote at each other, and weakens those that get little of their contrast back
// along their normals. The end of a long feature gets half, and must stay strong to close a gap.
TensorVoters weaken_unsupported(const TensorVoters& voters, std::span<const Piece> pieces) {
  constexpr double kEnough = 0.55;
  const Sites& sites = voters.sites();
  const size_t dim = sites.tree.dim();
  TensorVoters next = voters;
  const auto weaken = [&](const Collector&, TensorTile& tile, Slots slots) {
    for (size_t i = 0; i < slots.size(); ++i) {
      each_piece(sites, pieces, slots[i], [&](const Piece& piece, size_t index) {
        const double enough = kEnough * piece.contrast;
        double support = enough;
        for (const float* normal : std::span(piece.directions, piece.rank)) {
          double along = piece.contrast * piece.extent;  // its own vote
          for (size_t a = 0; a < dim; ++a) {
            for (size_t b = 0; b < dim; ++b) along += normal[a] * tile.entry(i, a, b) * normal[b];
          }
          support = std::clamp(along, 0.0, support);
        }
        const double kept = support < enough ? std::pow(support / enough, 2) : 1;
        next[index].saliency(piece.rank - 1) = kept * piece.contrast * piece.extent;
      });
    }
  };
  collect_at(sites.tree, voters, weaken);
  return next;
}

// The pixels of a tile, in an order that keeps every run of 4, 8 or 16 close together.
struct TileShape {
  explicit TileShape(size_t dim) {
    for (size_t bit = 0; size_t{1} << bit < TensorTile::kSize; ++bit) {
      const size_t axis = 2 - bit % dim;
      for (size_t i = 0, half = size_t{1} << bit; i < half; ++i) {
        offsets[half + i] = offsets[i];
        offsets[half + i][axis] += sides[axis];
      }
      sides[axis] *= 2;
    }
  }

  PerAxis<size_t> sides = {1, 1, 1};
  PerAxis<std::uint32_t> offsets[TensorTile::kSize] = {};
};

void collect_at_pixels(const TensorVoters& voters, const Lattice& lattice,
                       BasicStructure<float>& out) {
  constexpr size_t kTilesPerTask = 32;
  const size_t first_axis = 3 - out.dim;
  const TileShape shape(out.dim);
  Lattice tiles;
  for (size_t k = 0; k < 3; ++k) tiles.shape[k] = ceil_div(lattice.shape[k], shape.sides[k]);
  std::uint32_t in_order[TensorTile::kSize];
  std::iota(std::begin(in_order), std::end(in_order), 0);

  const auto serve = [&](Collector& collector, PerAxis<size_t> corner) {
    for (size_t k = 0; k < 3; ++k) corner[k] *= shape.sides[k];
    std::uint32_t rows[TensorTile::kSize];
    size_t count = 0;
    for (const auto& offset : shape.offsets) {
      const PerAxis<size_t> at = {corner[0] + offset[0], corner[1] + offset[1],
                                  corner[2] + offset[2]};
      if (at[0] >= lattice.shape[0] || at[1] >= lattice.shape[1] || at[2] >= lattice.shape[2])
        continue;
      for (size_t k = first_axis; k < 3; ++k) {
        collector.coordinates(k - first_axis)[count] = static_cast<std::int32_t>(at[k]);
      }
      rows[count++] = lattice.run_at(at, 1).first;
    }
    collector.collect(count).write({in_order, count}, rows, out);
  };
  std::vector<std::optional<Collector>> collectors(worker_count());
  Progress progress(tiles.size());
  tiles.parallel_runs(kTilesPerTask, [&](const Run& run, size_t worker) {
    if (!collectors[worker]) collectors[worker].emplace(voters);
    for (size_t i = 0; i < run.count; ++i) {
      serve(*collectors[worker], {run.at[0], run.at[1], run.at[2] + i});
    }
    progress.advance(run.count);
  });
}

}  // namespace

Feature feature_named(std::string_view name) {
  const auto* found = std::ranges::find(kFeatureNames, name);
  require(found != std::end(kFeatureNames),
          R"(feature must be "ridges", "bright", "dark" or "edges", got ")", name, "\".");
  return static_cast<Feature>(found - kFeatureNames);
}

std::string_view name_of(Feature feature) { return kFeatureNames[static_cast<size_t>(feature)]; }

ImageStructure tensor_vote_image(const ImageView& image, const ImageVoteOptions& options) {
  require(image.channels == 1, "image has ", image.channels, " channels, but must have one.");
  const size_t dim = image.shape.size();
  const size_t size =
      std::accumulate(image.shape.begin(), image.shape.end(), size_t{1}, std::multiplies());
  require_room(size, dim, sizeof(float), "image");
  const Pixels pixels(image);
  ImageStructure result{{}, options};
  const PerAxis<double> bandwidth = check_options(pixels, result.options);
  require_float_range(pixels);

  constexpr double kPixelsWork = 8;
  Progress progress(options.passes + kPixelsWork);
  progress.next(1);
  std::vector<Piece> pieces = find_pieces(pixels, bandwidth, result.options);
  // A tree needs a point. This one has no strength.
  if (pieces.empty()) pieces.push_back({{}, {{1}}, 1, 0, 0});

  std::vector<double> scale(dim);
  for (size_t k = 0; k < dim; ++k) scale[k] = 1 / bandwidth[3 - dim + k];
  const auto positions = [&, all = pieces.data()](size_t begin, size_t end, double* out) {
    for (size_t i = begin; i < end; ++i) out = std::copy_n(all[i].position, dim, out);
  };
  const Sites sites(Cloud(pieces.size(), dim, positions), scale, kReach);
  TensorVoters voters = voters_of(sites, pieces);
  for (std::int64_t pass = 1; pass < options.passes; ++pass) {
    progress.next(1);
    voters = weaken_unsupported(voters, pieces);
  }
  progress.rest();
  voters.prepare_last_pass();
  result.structure = empty_structure<float>(size, dim);
  collect_at_pixels(voters, pixels.lattice, result.structure);
  return result;
}

}  // namespace votefield
