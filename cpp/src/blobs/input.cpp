#include "blobs/input.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>

#include "base/limits.hpp"
#include "base/require.hpp"
#include "image/pixels.hpp"

namespace votefield::blobs {
namespace {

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
                      : pixels > kMaxPixels             ? "may have at most 2^30 pixels"
                                                        : nullptr;
  if (fault) refuse(name, " has shape ", as_text(shape), ", but ", fault, ".");
}

std::span<const size_t> checked_shape(const ImageView& image) {
  check_shape(image.shape, "image");
  require(image.channels == 1, "image must have one channel, got ", image.channels, ".");
  require(!image.valid, "image must have no mask: blobs are fitted to every pixel.");
  require(std::visit([](const auto* data) { return data != nullptr; }, image.data),
          "image has no data.");
  require(image.strides.empty() || image.strides.size() == image.shape.size() + 1,
          "image must have one stride an axis and one for the channels, or none.");
  return image.shape;
}

// The image as a volume whose axes are the layout's.
ImageView arranged(ImageView image, const Layout& layout) {
  Triple<std::ptrdiff_t> steps;
  std::ranges::copy(layout.image_strides(), steps.begin());
  if (!image.strides.empty()) steps = layout.arrange<std::ptrdiff_t>(image.strides.data(), 0);
  image.shape.assign(layout.extent.begin(), layout.extent.end());
  image.strides = {steps[0], steps[1], steps[2], 1};
  return image;
}

[[noreturn]] void refuse_missing(const Pixels& pixels) {
  size_t not_numbers = 0;
  pixels.lattice.for_each_run(0, pixels.lattice.size(), [&](const votefield::Run& run) {
    double row[kRunLength];
    pixels.read(run, row);
    not_numbers += std::count_if(row, row + run.count, [](double x) { return std::isnan(x); });
  });
  require(not_numbers == 0, "image has NaN in ", not_numbers, " of its pixels. Fill them first.");
  refuse("image has infinite values. Fill them first.");
}

}  // namespace

Samples::Samples(const ImageView& image) : layout(checked_shape(image)) {
  const ImageView volume = arranged(image, layout);
  const Pixels pixels(volume);
  if (pixels.present_count < layout.pixels()) refuse_missing(pixels);
  const auto [low, high] = pixels.extremes(0, 1);
  half_range = (high - low) / 2;
  middle = low + half_range;
  values = layout.zeros<double>();
  layout.parallel_runs([&, shift = middle, divisor = unit()](const Run& run, size_t) {
    double* row = values.data() + run.offset;
    pixels.read(pixels.lattice.run_at(run.at, run.count), row);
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
