#include "voting/node_summaries.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "base/parallel.hpp"
#include "voting/kernel.hpp"

namespace votefield {
namespace {

using std::size_t;

// Sixteen Chebyshev points interpolate exp or cos over two bandwidths to rounding error.
constexpr size_t kMostPoints = 16;
constexpr double kWidestOnLine = 2;

void write_centroid(std::span<const double> parts, std::span<const double> scale, double* record) {
  const size_t dim = scale.size(), width = dim + 2;
  double &weight = record[dim], &mean_u = record[dim + 1];
  for (size_t at = 0; at < parts.size(); at += width) weight += parts[at + dim];
  for (size_t at = 0; at < parts.size(); at += width) {
    const double share = parts[at + dim] / weight;
    for (size_t k = 0; k < dim; ++k) record[k] += share * parts[at + k];
  }
  for (size_t at = 0; at < parts.size(); at += width) {
    double u = parts[at + dim + 1];
    for (size_t k = 0; k < dim; ++k) u += std::pow((parts[at + k] - record[k]) * scale[k], 2);
    mean_u += parts[at + dim] / weight * u;
  }
}

// Moves weight on a line to `count` Chebyshev points, keeping its first `count` moments.
class Chebyshev {
 public:
  explicit Chebyshev(size_t count) : count_(count) {
    for (size_t i = 0; i < count; ++i) {
      for (size_t j = 0; j < count; ++j) {
        polynomials_[i][j] = std::cos(j * (i + 0.5) * std::numbers::pi / count);
      }
    }
  }

  void write(std::span<const double> parts, double extent, double* records) const {
    const size_t size = parts.size() / 3;
    std::array<double, Tree::kMaxLeaf> position, previous, current;
    std::array<double, kMostPoints> moments;
    for (size_t i = 0; i < size; ++i) {
      position[i] = extent > 0 ? 2 * parts[3 * i] / extent - 1 : 0;
      current[i] = parts[3 * i + 1];
      previous[i] = current[i] * position[i];
    }
    for (size_t j = 0; j < count_; ++j) {
      moments[j] = std::reduce(&current[0], &current[0] + size) * (j ? 2 : 1) / count_;
      for (size_t i = 0; i < size; ++i) {
        previous[i] = std::exchange(current[i], 2 * position[i] * current[i] - previous[i]);
      }
    }
    for (size_t i = 0; i < count_; ++i) {
      records[3 * i] = (polynomials_[i][1] + 1) / 2 * extent;
      records[3 * i + 1] =
          std::inner_product(&moments[0], &moments[0] + count_, polynomials_[i], 0.0);
    }
  }

 private:
  size_t count_;
  double polynomials_[kMostPoints][kMostPoints];
};

}  // namespace

NodeSummaries::NodeSummaries(const Tree& tree, const double* weights, std::span<const double> scale,
                             Kernel kernel)
    : weights_(tree.nodes().size()), usable_(weights_.size()) {
  const std::vector<Tree::Node>& nodes = tree.nodes();
  for (size_t index = nodes.size(); index-- > 0;) {
    const Tree::Node& node = nodes[index];
    weights_[index] = node.is_leaf() ? std::reduce(weights + node.begin, weights + node.end)
                                     : weights_[node.left] + weights_[node.right];
  }
  peak_estimate_ = weights_[0];

  const size_t dim = tree.dim();
  const bool centroids = is_linear_in_u(kernel) || dim > Tree::kFewDimensions;
  const bool on_line = !centroids && dim == 1 && kernel != Kernel::gaussian;
  if (nodes.size() == 1 || !(centroids || on_line)) return;
  const bool polynomial = kernel == Kernel::biweight || kernel == Kernel::linear;
  const size_t points = centroids ? 1 : polynomial ? 5 : kMostPoints;
  const Chebyshev chebyshev(points);
  width_ = points * (dim + 2);
  records_.resize(nodes.size() * width_);

  std::vector<double> parts;  // the node's voters, or its children's records
  for (size_t index = nodes.size(); index-- > 0;) {
    if (index % 256 == 0) checkpoint();
    const Tree::Node& node = nodes[index];
    const double *low = tree.low(index), extent = tree.high(index)[0] - low[0];
    if (on_line && extent * scale[0] > kWidestOnLine) continue;
    parts.resize(node.is_leaf() ? node.size() * (dim + 2) : 2 * width_);
    double* part = parts.data();
    for (size_t slot = node.begin; node.is_leaf() && slot < node.end; ++slot) {
      for (size_t k = 0; k < dim; ++k) *part++ = tree.column(k)[slot] - low[k];
      *part++ = weights[slot];
      *part++ = 0;
    }
    for (const size_t child : {node.left, node.right}) {
      for (size_t i = 0; !node.is_leaf() && i < points; ++i, part += dim + 2) {
        std::copy_n(&records_[child * width_ + i * (dim + 2)], dim + 2, part);
        for (size_t k = 0; k < dim; ++k) part[k] += tree.low(child)[k] - low[k];
      }
    }
    double* records = &records_[index * width_];
    on_line ? chebyshev.write(parts, extent, records) : write_centroid(parts, scale, records);
    usable_[index] = (on_line || is_linear_in_u(kernel)) && node.size() > points;
  }

  if (dim <= Tree::kFewDimensions) return;
  // The most that a node would add up to at its centroid, were it a round Gaussian.
  peak_estimate_ = *std::max_element(weights, weights + tree.size());
  for (size_t node = 0; node < nodes.size(); ++node) {
    const double variance = centroid(node)[dim + 1] / dim;
    peak_estimate_ = std::max(peak_estimate_, weights_[node] * std::pow(1 + variance, dim / -2.0));
  }
}

}  // namespace votefield
