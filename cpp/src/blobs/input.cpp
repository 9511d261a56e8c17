#include "blobs/input.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <string>

#include "base/require.hpp"

namespace votefield::blobs {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kMaxMagnitude = 1e290;  // weights can be far larger than the image
constexpr double kMaxPixels = 0x1p31;

std::string as_text(std::span<const size_t> shape) {
  std::string text;
  for (const size_t extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
  return "(" + text + (shape.size() == 1 ? ",)" : ")");
}

void check_shape(std::span<const size_t> shape, const char* name) {
  double pixels = 1;
  for (const size_t extent : shape) pixels *= static_cast<double>(extent);
  const char* fault = shape.empty() || shape.size() > 3 ? "must have 1, 2 or 3 axes"
                      : pixels == 0                     ? "must not be empty"
                      : pixels > kMaxPixels             ? "may have at most 2^31 pixels"
                                                        : nullptr;
  if (fault) refuse(name, " has shape ", as_text(shape), ", but ", fault, ".");
}

std::span<const size_t> checked_shape(const ImageView& image) {
  check_shape(image.shape, "image");
  require(image.channels == 1, "image must have one channel, got ", image.channels, ".");
  require(!image.valid, "image must have no mask: blobs are fitted to every pixel.");
  require(image.strides.empty() || image.strides.size() == image.shape.size() + 1,
          "image must have one stride an axis and one for the channels, or none.");
  return image.shape;
}

struct Survey {
  double low = kInfinity, high = -kInfinity;
  size_t not_numbers = 0;

  void add(const Survey& other) {
    low = std::min(low, other.low);
    high = std::max(high, other.high);
    not_numbers += other.not_numbers;
  }
};

Survey read(const ImageView& image, const Layout& layout, double* values) {
  Triple<std::ptrdiff_t> step;
  std::ranges::copy(layout.image_strides(), step.begin());
  if (!image.strides.empty()) step = layout.arrange<std::ptrdiff_t>(image.strides.data(), 0);
  std::vector<Survey> surveys(layout.tiles.size());
  const auto read_from = [&](const auto* data) {
    require(data != nullptr, "image has no data.");
    layout.parallel_runs([&](const Run& run, size_t) {
      const auto* from = data;
      for (size_t k = 0; k < 3; ++k) from += static_cast<std::ptrdiff_t>(run.at[k]) * step[k];
      Survey survey;
      for (size_t i = 0; i < run.count; ++i) {
        const auto value = static_cast<double>(from[static_cast<std::ptrdiff_t>(i) * step[2]]);
        values[run.offset + i] = value;
        survey.add({value, value, std::isnan(value)});
      }
      surveys[run.tile].add(survey);
    });
  };
  std::visit(read_from, image.data);
  Survey total;
  for (const Survey& survey : surveys) total.add(survey);
  return total;
}

}  // namespace

Samples::Samples(const ImageView& image)
    : layout(checked_shape(image)), values(layout.zeros<double>()) {
  const auto [low, high, not_numbers] = read(image, layout, values.data());
  require(not_numbers == 0, "image has NaN in ", not_numbers, " of its pixels. Fill them first.");
  require(std::isfinite(low) && std::isfinite(high), "image has infinite values. Fill them first.");
  require(std::max(-low, high) <= kMaxMagnitude, "image has values beyond ", kMaxMagnitude,
          " in size. Scale it first.");
  half_range = (high - low) / 2;
  middle = low + half_range;
  layout.parallel_runs([&, shift = middle, divisor = unit()](const Run& run, size_t) {
    double* row = values.data() + run.offset;
    for (size_t i = 0; i < run.count; ++i) row[i] = (row[i] - shift) / divisor;
  });
}

double Samples::tolerance(double rtol, double image_epsilon) const {
  constexpr double kRange = 2, kEpsilonsInRange = 300, kLeastShare = 1e-3;
  const double detail = image_epsilon > 0 ? kEpsilonsInRange * (image_epsilon / unit()) : kRange;
  return std::max(rtol * std::clamp(detail, kLeastShare * kRange, kRange), kLeastRtol * kRange);
}

std::vector<double> checked_sigma(std::vector<double> sigma, size_t rank, const char* name) {
  require(sigma.size() == 1 || sigma.size() == rank, name, " must be one number or one an axis (",
          rank, "), got ", sigma.size(), " numbers.");
  for (const double value : sigma) {
    require(value > 0 && std::isfinite(value), name, " must be positive and finite, got ", value,
            ".");
  }
  sigma.resize(rank, sigma[0]);
  return sigma;
}

void check_epsilon(double epsilon) {
  require(epsilon >= 0, "epsilon must be zero or more, got ", epsilon, ".");
}

void check_blobs(const BlobsView& blobs, const char* name) {
  check_shape(blobs.shape, name);
  const size_t rank = blobs.shape.size(), count = blobs.weights.size();
  require(blobs.centers.size() == count * rank && blobs.sigmas.size() == count * rank, name,
          " must have a row of centers and of sigmas for each of its ", count, " weights.");
  require(std::isfinite(blobs.offset), name, " has an offset that is not finite.");
  for (size_t i = 0; i < count; ++i) {
    require(std::isfinite(blobs.weights[i]), name, " has a weight that is not finite (blob ", i,
            ").");
    for (size_t k = 0; k < rank; ++k) {
      const double sigma = blobs.sigmas[i * rank + k];
      require(static_cast<size_t>(blobs.centers[i * rank + k]) < blobs.shape[k], name,
              " has a center outside its image (blob ", i, ").");
      require(sigma > 0 && std::isfinite(sigma), name,
              " has a sigma that is not positive and finite (blob ", i, ").");
    }
  }
}

void check_same_shape(const BlobsView& blobs, const char* name, const Layout& image) {
  if (std::ranges::equal(blobs.shape, image.shape)) return;
  refuse("image has shape ", as_text(image.shape), ", but ", name, " has ", as_text(blobs.shape),
         ".");
}

std::vector<Layer> layers_of(const BlobsView& blobs) {
  const size_t rank = blobs.shape.size();
  std::vector<Layer> layers;
  std::map<Triple<double>, size_t> known;
  for (size_t i = 0; i < blobs.weights.size(); ++i) {
    const std::span<const double> sigma = blobs.sigmas.subspan(i * rank, rank);
    Triple<double> key = {};
    for (size_t k = 0; k < rank; ++k) key[k] = sigma[k];
    const auto [entry, added] = known.try_emplace(key, layers.size());
    if (added) layers.push_back({sigma, {}});
    layers[entry->second].members.push_back(i);
  }
  return layers;
}

}  // namespace votefield::blobs
