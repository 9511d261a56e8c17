#include "voting/voters.hpp"

#include <numeric>

#include "base/parallel.hpp"
#include "voting/kernel.hpp"

namespace votefield {
namespace {

// Fills a node's entry of node_centroids from `parts` weighted points, each with a spread of its
// own.
template <class Weight, class Offset, class Spread>
void combine(std::size_t parts, double total, std::span<const double> scale, const Weight& weight,
             const Offset& offset, const Spread& spread, double* entry) {
  double& mean_u = entry[scale.size()];
  for (std::size_t i = 0; i < parts; ++i) mean_u += weight(i) / total * spread(i);
  for (std::size_t k = 0; k < scale.size(); ++k) {
    for (std::size_t i = 0; i < parts; ++i) entry[k] += weight(i) / total * offset(i, k);
    for (std::size_t i = 0; i < parts; ++i) {
      const double distance = (offset(i, k) - entry[k]) * scale[k];
      mean_u += weight(i) / total * distance * distance;
    }
  }
}

void fill_centroids(VoterTree& sorted, std::span<const double> scale) {
  const Tree& tree = sorted.tree;
  const std::size_t width = tree.dim() + 1;
  sorted.node_centroids.resize(tree.nodes().size() * width);
  for (std::size_t index = tree.nodes().size(); index-- > 0;) {
    if (index % 4096 == 0) checkpoint();
    const Tree::Node& node = tree.nodes()[index];
    const double* low = tree.low(index);
    double* entry = &sorted.node_centroids[index * width];
    if (node.is_leaf()) {
      combine(
          node.size(), sorted.node_weights[index], scale,
          [&](std::size_t i) { return sorted.weights[node.begin + i]; },
          [&](std::size_t i, std::size_t k) { return tree.column(k)[node.begin + i] - low[k]; },
          [](std::size_t) { return 0.0; }, entry);
      continue;
    }
    const std::size_t child[] = {node.left, node.right};
    const auto of_child = [&](std::size_t i) { return &sorted.node_centroids[child[i] * width]; };
    combine(
        2, sorted.node_weights[index], scale,
        [&](std::size_t i) { return sorted.node_weights[child[i]]; },
        [&](std::size_t i, std::size_t k) {
          return tree.low(child[i])[k] - low[k] + of_child(i)[k];
        },
        [&](std::size_t i) { return of_child(i)[width - 1]; }, entry);
  }
}

// The most that any node would add up to at its centroid, were it a round Gaussian, and at least
// the heaviest voter.
double estimate_peak(const VoterTree& sorted) {
  const double dim = sorted.tree.dim();
  double peak = std::ranges::max(sorted.weights);
  for (std::size_t node = 0; node < sorted.node_weights.size(); ++node) {
    const double variance = sorted.centroid(node)[sorted.tree.dim()] / dim;
    peak = std::max(peak, sorted.node_weights[node] * std::pow(1 + variance, -dim / 2));
  }
  return peak;
}

}  // namespace

VoterTree::VoterTree(const Voters& voters, bool split)
    : tree(voters.cloud, voters.scale, split),
      weights(tree.collect({voters.weights.empty() ? nullptr : voters.weights.data(), 1, 0}, 1)),
      node_weights(tree.nodes().size()) {
  for (std::size_t index = node_weights.size(); index-- > 0;) {
    const Tree::Node& node = tree.nodes()[index];
    node_weights[index] = node.is_leaf() ? std::reduce(&weights[node.begin], &weights[node.end])
                                         : node_weights[node.left] + node_weights[node.right];
  }
  const bool wanted = is_linear_in_u(voters.kernel) || tree.dim() > Tree::kFewDimensions;
  if (wanted && node_weights.size() > 1) fill_centroids(*this, voters.scale);
  const bool estimable = tree.dim() > Tree::kFewDimensions && !node_centroids.empty();
  peak_estimate = estimable ? estimate_peak(*this) : voters.total_weight;
}

}  // namespace votefield
