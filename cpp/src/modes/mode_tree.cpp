#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/parallel.hpp"
#include "base/require.hpp"
#include "base/union_find.hpp"
#include "modes/claims.hpp"
#include "modes/neighbours.hpp"
#include "modes/saddles.hpp"
#include "voting/kernel.hpp"

namespace votefield {
namespace {

using std::int64_t;
using std::size_t;
using std::uint32_t;

// k(u), inside the support of a kernel that mean shift can follow.
double profile(Kernel kernel, double u) {
  if (kernel == Kernel::gaussian) return std::exp(-u / 2);
  if (kernel == Kernel::cosine) return std::cos(std::numbers::pi / 2 * std::sqrt(u));
  return kernel == Kernel::biweight ? (1 - u) * (1 - u) : 1 - u;
}

// Kish's effective number of the points that vote at each place.
std::vector<double> count_voters(const Field::State& state, std::span<const double> crowds,
                                 PointsView places) {
  const Voters& voters = state.voters;
  const VoterTree& sorted = voters.sorted();
  const Tree& tree = sorted.tree;
  std::vector<double> squares(voters.weights.begin(), voters.weights.end());
  for (double& weight : squares) weight *= weight;
  if (!crowds.empty()) {
    squares.resize(voters.count(), 1);
    for (size_t row = 0; row < squares.size(); ++row)
      squares[row] /= crowds[state.points.original_row(row)];
  }
  const Buffer<double> by_slot =
      tree.collect({squares.empty() ? nullptr : squares.data(), 1, 0}, 1);
  // All Gaussian votes from farther away add up to under a hundredth of one.
  const double reach = squared_reach(voters.kernel, std::log(100.0 * voters.count()));
  std::vector<double> counts(places.count);
  parallel_ranges(places.count, 8, [&](size_t begin, size_t end) {
    std::vector<double> distances;
    for (size_t row = begin; row < end; ++row) {
      double sum = 0, variance = 0;
      tree.walk([&](uint32_t index) {
        if (distance_to_box(tree, voters.scale, index, places[row]) >= reach) return false;
        const Tree::Node& node = tree.nodes()[index];
        if (!node.is_leaf()) return true;
        distances_in_leaf(tree, voters.scale, node, places[row], distances);
        for (size_t i = 0; i < node.size(); ++i) {
          if (distances[i] >= reach) continue;
          const double vote = profile(voters.kernel, distances[i]);
          sum += sorted.weights[node.begin + i] * vote;
          variance += by_slot[node.begin + i] * vote * vote;
        }
        return false;
      });
      counts[row] = variance > 0 ? sum * sum / variance : 1;
    }
  });
  return counts;
}

// As the level of density falls, a hill meets a higher one at a pass.
struct Meeting {
  uint32_t summit, across, pass;
  double prominence, depth;
};

std::vector<Meeting> flood(const Landscape& land, std::span<const double> voters) {
  // Where finite kernels leave no density, the narrowest gap counts as the highest pass.
  std::vector<double> heights;
  for (const Pass& pass : land.passes) {
    constexpr double kBelowAll = -1e290;
    heights.push_back(std::isinf(pass.log_density) ? kBelowAll * (1 + std::log1p(pass.gap))
                                                   : pass.log_density);
  }
  std::vector<Meeting> meetings;
  UnionFind hills(voters.size());
  for (const uint32_t index : highest_first(heights)) {
    const Pass& pass = land.passes[index];
    uint32_t lower = hills.find(pass.to), across = pass.from;
    if (lower == hills.find(across)) continue;
    if (land.log_peaks[lower] > land.log_peaks[hills.find(across)])
      lower = hills.find(across), across = pass.to;
    hills.attach(lower, across);
    const double fall =
        pass.log_density < land.log_peaks[lower] ? pass.log_density - land.log_peaks[lower] : -0.0;
    meetings.push_back({lower, across, index, -2 * std::sqrt(voters[lower]) * std::expm1(fall / 2),
                        -std::expm1(fall)});
  }
  return meetings;
}

void require_tree(const ModeTree& tree) {
  const size_t count = tree.parents.size();
  bool valid = count > 0 && tree.prominences.size() == count && tree.prominences[0] == HUGE_VAL;
  for (size_t mode = 1; valid && mode < count; ++mode) {
    valid = static_cast<size_t>(tree.parents[mode]) < mode && tree.prominences[mode] >= 0;
  }
  require(valid, "tree is not a tree of modes: each needs an earlier parent and a prominence.");
}

Level keep_modes(const ModeTree& tree, std::span<const int64_t> labels,
                 const std::vector<char>& kept, double prominence) {
  Level level{result_vector<int64_t>(labels.size()), {}, {}, {}, prominence};
  for (size_t mode = 0; mode < kept.size(); ++mode) {
    const int64_t label =
        kept[mode] ? std::ssize(level.leaves) : level.label_of_leaf[tree.parents[mode]];
    level.label_of_leaf.push_back(label);
    if (kept[mode]) level.leaves.push_back(mode);
  }
  level.sizes.resize(level.leaves.size());
  for (size_t row = 0; row < labels.size(); ++row) {
    require(labels[row] < std::ssize(kept), "labels are not those of the tree's leaves.");
    level.labels[row] = labels[row] < 0 ? Claims::kNone : level.label_of_leaf[labels[row]];
    if (labels[row] >= 0) ++level.sizes[level.labels[row]];
  }
  return level;
}

}  // namespace

ModeTree mode_tree(const Field& field, const Clusters& leaves, std::span<const double> crowds) {
  const Field::State& state = field.state();
  require_mean_shift_kernel(state.voters.kernel);
  const size_t count = leaves.modes.count(), dim = state.voters.dim();
  require(count > 0 && leaves.labels.size() == field.points().count &&
              std::ranges::max(leaves.labels) < static_cast<int64_t>(count),
          "leaves are not clusters of this field's points.");
  require(crowds.empty() || crowds.size() == leaves.labels.size(),
          "crowds needs one number a point.");
  ModeTree tree{std::vector<int64_t>(count, Claims::kNone),
                std::vector(count, HUGE_VAL),
                {std::vector<double>(count * dim, NAN), dim},
                std::vector<double>(count, NAN)};
  if (count == 1) return tree;

  const Landscape land = find_saddles(state, leaves);
  std::vector<Meeting> meetings = flood(land, count_voters(state, crowds, land.summits));
  // Merging from the least prominent up makes each parent outlast its children.
  std::ranges::stable_sort(meetings, {}, &Meeting::prominence);
  UnionFind merged(count);
  for (const Meeting& meeting : meetings) {
    const auto [parent, child] =
        std::minmax({merged.find(meeting.summit), merged.find(meeting.across)});
    merged.attach(child, parent);
    tree.parents[child] = parent;
    tree.prominences[child] = meeting.prominence;
    tree.depths[child] = meeting.depth;
    std::copy_n(land.saddles[meeting.pass], dim, tree.saddles[child]);
  }
  state.frame.restore_positions(tree.saddles);
  return tree;
}

Level merge_modes(const ModeTree& tree, std::span<const int64_t> labels, double prominence) {
  require(prominence >= 0, "prominence must be at least 0, got ", prominence, ".");
  require_tree(tree);
  std::vector<char> kept;
  for (const double own : tree.prominences) kept.push_back(own >= prominence);
  return keep_modes(tree, labels, kept, prominence);
}

Level cut(const ModeTree& tree, std::span<const int64_t> labels, int64_t n_clusters) {
  require_tree(tree);
  const int64_t count = tree.parents.size();
  require(n_clusters >= 1, "n_clusters must be at least 1, got ", n_clusters, ".");
  require(n_clusters <= count, "n_clusters is ", n_clusters, ", but the density has only ", count,
          count == 1 ? " mode" : " modes", ". A smaller bandwidth gives more.");
  const std::vector<uint32_t> order = highest_first(tree.prominences);
  std::vector<char> kept(count);
  for (int64_t rank = 0; rank < n_clusters; ++rank) kept[order[rank]] = true;
  if (n_clusters == count) return keep_modes(tree, labels, kept, 0);
  // Midway between two modes, rounding the value does not change the level.
  const double below = tree.prominences[order[n_clusters]];
  const double above = n_clusters == 1 ? below + 2 : tree.prominences[order[n_clusters - 1]];
  return keep_modes(tree, labels, kept, std::midpoint(above, below));
}

}  // namespace votefield
