#include "segmentation/hierarchy.hpp"

#include <algorithm>

#include "base/memory.hpp"
#include "base/parallel.hpp"
#include "base/require.hpp"
#include "base/union_find.hpp"

namespace votefield {
namespace {

using std::int32_t;
using std::size_t;

constexpr const char* kDamaged = "the hierarchy is not one that segment made.";

// Each leaf's region after the merges, numbered in the order of their first leaves.
std::vector<int32_t> group_leaves(size_t leaves, std::span<const int32_t> merges) {
  UnionFind sets(leaves);
  for (size_t i = 0; i < merges.size(); i += 2) {
    if (i % (1 << 18) == 0) checkpoint();
    require(static_cast<size_t>(merges[i]) < leaves && static_cast<size_t>(merges[i + 1]) < leaves,
            kDamaged);
    const std::uint32_t a = sets.find(merges[i]), b = sets.find(merges[i + 1]);
    require(a != b, kDamaged);
    sets.attach(std::max(a, b), std::min(a, b));
  }
  std::vector<int32_t> groups(leaves);
  int32_t count = 0;
  for (std::uint32_t leaf = 0; leaf < leaves; ++leaf) {
    const std::uint32_t root = sets.find(leaf);
    groups[leaf] = root == leaf ? count++ : groups[root];
  }
  return groups;
}

Regions regroup(const HierarchyView& leaves, const std::vector<int32_t>& groups, size_t count) {
  const size_t channels = leaves.means.dim;
  Regions regions{result_vector<int32_t>(leaves.labels.size()),
                  std::vector<std::int64_t>(count),
                  {std::vector<double>(count * channels), channels}};
  for (size_t leaf = 0; leaf < groups.size(); ++leaf) {
    if (leaf % (1 << 14) == 0) checkpoint();
    const std::int64_t size = regions.sizes[groups[leaf]] += leaves.sizes[leaf];
    const double share = static_cast<double>(leaves.sizes[leaf]) / static_cast<double>(size);
    double* mean = regions.means[groups[leaf]];
    for (size_t c = 0; c < channels; ++c) mean[c] += share * (leaves.means[leaf][c] - mean[c]);
  }
  parallel_ranges(leaves.labels.size(), 1 << 16, [&](size_t begin, size_t end) {
    for (size_t pixel = begin; pixel < end; ++pixel) {
      const auto leaf = static_cast<size_t>(leaves.labels[pixel]);
      regions.labels[pixel] = leaf < groups.size() ? groups[leaf] : -1;
    }
  });
  return regions;
}

}  // namespace

Hierarchy make_hierarchy(Regions leaves, std::span<const Merge> merges) {
  Hierarchy hierarchy{std::move(leaves), {}, {}};
  std::vector<int32_t> forced;
  for (const Merge& merge : merges) {
    std::vector<int32_t>& pairs = merge.cost < 0 ? forced : hierarchy.merges;
    pairs.push_back(static_cast<int32_t>(merge.kept));
    pairs.push_back(static_cast<int32_t>(merge.gone));
    if (merge.cost >= 0) hierarchy.costs.push_back(merge.cost);
  }
  if (forced.empty()) return hierarchy;
  Regions& fine = hierarchy.leaves;
  const std::vector<int32_t> groups = group_leaves(fine.sizes.size(), forced);
  fine =
      regroup({fine.labels, fine.sizes, fine.means, {}}, groups, groups.size() - forced.size() / 2);
  for (int32_t& leaf : hierarchy.merges) leaf = groups[leaf];
  return hierarchy;
}

Regions cut(const HierarchyView& hierarchy, std::int64_t n_regions) {
  const auto most = std::ssize(hierarchy.sizes), fewest = most - std::ssize(hierarchy.merges) / 2;
  require(fewest >= 0 && hierarchy.means.count == hierarchy.sizes.size(), kDamaged);
  require(n_regions >= fewest && n_regions <= most, "n_regions must be from ", fewest,
          " (the image's connected parts) to ", most, " (its finest regions), got ", n_regions,
          ".");
  const auto merges = hierarchy.merges.first(2 * static_cast<size_t>(most - n_regions));
  return regroup(hierarchy, group_leaves(hierarchy.sizes.size(), merges),
                 static_cast<size_t>(n_regions));
}

}  // namespace votefield
