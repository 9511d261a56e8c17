#include "blobs/residual.hpp"

#include <algorithm>
#include <numeric>

#include "blobs/matrix_kernels.hpp"

namespace votefield::blobs {
namespace {

using Index = std::ptrdiff_t;
constexpr size_t kZeros = kMaxBoxSide + 2 * kRowMultiple;

Box box_of(const Atom& atom) {
  const auto& [z, y, x] = atom.at;
  return {{{z, z + 1}, {y, y + 1}, {x, x + 1}}};
}

}  // namespace

Residual::Residual(const Samples& image, const Dictionary& dictionary)
    : dictionary_(dictionary),
      layout_(image.layout),
      values_(layout_.storage()),
      taps_(dictionary.scales()) {
  std::ranges::copy(image.values, values_.begin());
  for (size_t scale = 0; scale < taps_.size(); ++scale) {
    for (size_t k = 0; k < 3; ++k) {
      const Taps& taps = dictionary.taps(scale, k);
      taps_[scale][k].resize(taps.size() + 2 * kZeros);
      std::ranges::copy(taps, taps_[scale][k].begin() + kZeros);
    }
  }
}

double Residual::center() {
  std::vector<double> sums(layout_.tiles.size());
  layout_.parallel_runs([&](const Run& run, size_t) {
    sums[run.tile] += std::reduce(&values_[run.offset], &values_[run.offset] + run.count, 0.0);
  });
  const auto mean = static_cast<float>(std::reduce(sums.begin(), sums.end()) / layout_.pixels());
  layout_.parallel_runs([&](const Run& run, size_t) {
    for (size_t i = 0; i < run.count; ++i) values_[run.offset + i] -= mean;
  });
  return mean;
}

Box Residual::footprint(size_t scale, const Box& box) const {
  Box touched;
  for (size_t k = 0; k < 3; ++k) {
    touched[k] = widened(box[k], dictionary_.radius(scale, k), layout_.extent[k]);
  }
  touched[2].begin -= touched[2].begin % kRowMultiple;
  return touched;
}

const float* Residual::profile(size_t scale, size_t axis, size_t at, size_t from) const {
  return taps_[scale][axis].data() + (kZeros + dictionary_.radius(scale, axis) + from - at);
}

// This writes to the padding of the rows too, which nothing else reads.
void Residual::subtract(const Atom& atom, double weight) {
  const auto [planes, rows, columns] = footprint(atom.scale, box_of(atom));
  const float* along_x = profile(atom.scale, 2, atom.at[2], columns.begin);
  for (size_t z = planes.begin; z < planes.end; ++z) {
    const auto height = static_cast<float>(weight * *profile(atom.scale, 0, atom.at[0], z));
    constexpr size_t kBatch = 64;
    for (size_t y = rows.begin; y < rows.end; y += kBatch) {
      float factors[kBatch];
      const size_t count = std::min(kBatch, rows.end - y);
      const float* along_y = profile(atom.scale, 1, atom.at[1], y);
      for (size_t i = 0; i < count; ++i) factors[i] = height * along_y[i];
      matrix_kernels().floats.subtract_outer(
          factors, along_x,
          {&values_[layout_.offset({z, y, columns.begin})], Index(layout_.stride[1])}, count,
          columns.size());
    }
  }
}

const float* Residual::filter_rows(size_t scale, const Box& box, const Box& touched,
                                   std::vector<float>& scratch) const {
  const auto multiply = matrix_kernels().floats.multiply;
  const auto band = [&](size_t k) {
    return Strip<const float>{profile(scale, k, box[k].begin, touched[k].begin), -1};
  };
  const size_t width = padded(touched[2].size()), planes = box[0].size(), rows = box[1].size();
  const size_t slab = touched[1].size() * width, filtered = planes * rows * width;
  const bool volume = layout_.extent[0] > 1;
  scratch.resize(std::max(scratch.size(), filtered + (volume ? planes * slab : 0)));

  const float* corner =
      &values_[layout_.offset({touched[0].begin, touched[1].begin, touched[2].begin})];
  float* slabs = scratch.data() + filtered;
  for (size_t y = 0; volume && y < touched[1].size(); ++y) {
    multiply(band(0), {corner + y * layout_.stride[1], Index(layout_.stride[0])},
             {slabs + y * width, Index(slab)}, planes, touched[0].size(), width);
  }
  for (size_t z = 0; z < planes; ++z) {
    const Strip<const float> from = {volume ? slabs + z * slab : corner,
                                     Index(volume ? width : layout_.stride[1])};
    multiply(band(1), from, {&scratch[z * rows * width], Index(width)}, rows, touched[1].size(),
             width);
  }
  return scratch.data();
}

void Residual::correlate(size_t scale, const Box& box, float* out, const Triple<size_t>& strides,
                         std::vector<float>& scratch) const {
  const Box touched = footprint(scale, box);
  const float* filtered = filter_rows(scale, box, touched, scratch);
  const size_t width = padded(touched[2].size()), rows = box[1].size();
  // The taps are symmetric, so a pixel's share in each atom is the profile of an atom at the pixel.
  const Strip<const float> band = {profile(scale, 2, touched[2].begin, box[2].begin), -1};
  for (size_t z = 0; z < box[0].size(); ++z) {
    matrix_kernels().floats.multiply({filtered + z * rows * width, Index(width)}, band,
                                     {out + z * strides[0], Index(strides[1])}, rows,
                                     touched[2].size(), box[2].size());
  }
}

double Residual::correlate(const Atom& atom, std::vector<float>& scratch) const {
  const Box touched = footprint(atom.scale, box_of(atom));
  const float* row = filter_rows(atom.scale, box_of(atom), touched, scratch);
  return std::transform_reduce(row, row + touched[2].size(),
                               profile(atom.scale, 2, atom.at[2], touched[2].begin), 0.0f);
}

}  // namespace votefield::blobs
