#include "voting/split_keys.hpp"

#include <Eigen/Core>
#include <algorithm>

namespace votefield {

using std::size_t;

MortonKeys::MortonKeys(Strided points, const Box& box, std::span<const double> scale,
                       size_t wanted_bits)
    : points_(points) {
  constexpr double kNoExtent = 1e-100;
  std::array<size_t, Tree::kFewDimensions> axis_bits = {};
  std::array<size_t, kMaxBits> split_axes;
  const auto extent = [&](size_t k) {
    return (box.high[k] - box.low[k]) * scale[k] / (1 << axis_bits[k]);
  };
  for (; bits < std::min(wanted_bits, kMaxBits); ++bits) {
    size_t widest = 0;
    for (size_t k = 1; k < scale.size(); ++k) widest = extent(k) > extent(widest) ? k : widest;
    if (extent(widest) < kNoExtent) break;
    split_axes[bits] = widest;
    ++axis_bits[widest];
  }
  for (size_t k = 0; k < axis_bits.size(); ++k) {
    if (axis_bits[k] == 0) continue;
    Axis& axis = axes_[used_++];
    axis.index = k;
    axis.origin = box.low[k];
    axis.cells_per_unit = (1 << axis_bits[k]) / (box.high[k] - box.low[k]);
    axis.key_of_cell[0] = 0;
    size_t cells = 1;
    for (size_t bit = 0; bit < bits; ++bit) {
      if (split_axes[bits - 1 - bit] != k) continue;
      for (size_t c = 0; c < cells; ++c)
        axis.key_of_cell[cells + c] = axis.key_of_cell[c] | 1 << bit;
      cells *= 2;
    }
    axis.key_of_cell[cells] = axis.key_of_cell[cells - 1];  // for points on the upper face
  }
}

void MortonKeys::fill(size_t begin, size_t end, SplitKey* __restrict keys) const {
  std::fill(keys + begin, keys + end, 0);
  for (const Axis& axis : std::span(axes_.data(), used_)) {
    const double* column = points_.data + axis.index * points_.column_step;
    const size_t step = points_.row_step;
    const double origin = axis.origin, cells_per_unit = axis.cells_per_unit;
    for (size_t i = begin; i < end; ++i) {
      keys[i] |= axis.key_of_cell[static_cast<int>((column[i * step] - origin) * cells_per_unit)];
    }
  }
}

TwoMeansKeys::TwoMeansKeys(Strided points, size_t count, std::span<const double> scale)
    : points_(points), origin_(scale.size()), normal_(scale.size()) {
  constexpr int kRounds = 5;
  const size_t dim = scale.size(), size = std::clamp<size_t>(count / 8, 32, 256);
  Eigen::MatrixXd sample(size, dim);
  for (size_t k = 0; k < dim; ++k) {
    origin_[k] = points(count / 2, k);
    for (size_t i = 0; i < size; ++i)
      sample(i, k) = (points(i * count / size, k) - origin_[k]) * scale[k];
  }
  const Eigen::RowVectorXd mean = sample.colwise().mean();
  sample.rowwise() -= mean;

  // Lloyd's iteration, from a cut across the widest axis. The two means lie on one line through the
  // sample's mean, so the sum of either side gives the normal.
  Eigen::Index widest;
  sample.colwise().squaredNorm().maxCoeff(&widest);
  Eigen::VectorXd normal = Eigen::VectorXd::Unit(dim, widest), along = sample.col(widest);
  double cut = 0;
  for (int round = 0; round < kRounds; ++round) {
    const Eigen::VectorXd side = (along.array() > cut).cast<double>();
    const double above = side.sum();
    if (above == 0 || above == size) break;
    normal = (sample.transpose() * side).stableNormalized();
    along = sample * normal;
    cut = along.dot(side) * (1 / above - 1 / (size - above)) / 2;
  }
  // Peeling off outliers one by one would make the tree deep and its tiles empty.
  const size_t fewest = size / 16, below = (along.array() <= cut).count();
  if (const size_t wanted = std::clamp(below, fewest, size - fewest); wanted != below) {
    std::nth_element(along.begin(), along.begin() + wanted - 1, along.end());
    cut = along[wanted - 1];
  }
  threshold_ = cut + mean.dot(normal);
  for (size_t k = 0; k < dim; ++k) normal_[k] = normal[k] * scale[k];
}

void TwoMeansKeys::fill(size_t begin, size_t end, SplitKey* keys) const {
  constexpr size_t kBlock = 64;
  for (size_t first = begin; first < end; first += kBlock) {
    const size_t count = std::min(kBlock, end - first);
    double along[kBlock] = {};
    for (size_t k = 0; k < normal_.size(); ++k) {
      for (size_t i = 0; i < count; ++i)
        along[i] += (points_(first + i, k) - origin_[k]) * normal_[k];
    }
    for (size_t i = 0; i < count; ++i) keys[first + i] = along[i] > threshold_;
  }
}

}  // namespace votefield
