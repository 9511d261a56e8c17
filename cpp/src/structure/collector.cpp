#include "structure/collector.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/parallel.hpp"
#include "base/progress.hpp"
#include "voting/row_kernels.hpp"

namespace votefield {

using std::size_t;

Collector::Collector(const TensorVoters& voters)
    : tree_(voters.sites().tree),
      sums_(tree_.dim()),
      surroundings_(tree_.dim()),
      coordinates_(tree_.dim() * TensorTile::kSize),
      low_(tree_.dim()),
      high_(tree_.dim()),
      centre_(tree_.dim()),
      selected_((tree_.dim() + 2) * Tile::kBatchStride),
      receivers_(4 * tree_.dim() * TensorTile::kSize),
      scratch_(TensorBatch::scratch_size(tree_.dim())) {
  batch_.reach = voters.sites().reach;
  batch_.dim = tile_.dim = tree_.dim();
  batch_.scale = tile_.scale = voters.sites().scale.data();
  batch_.voters = tile_.batch = selected_.data();
  tile_.voter_columns = tree_.column(0);
  tile_.column_stride = tree_.columns().column_step;
  tile_.value_columns = voters.values();
  tile_.values = 1;
  tile_.low = low_.data();
  tile_.high = high_.data();
  batch_.centre = centre_.data();
  batch_.receivers = receivers_.data();
  batch_.records = voters.records();
  batch_.record_size = voters.record_size();
  batch_.own_tensors = voters.own_tensors();
  batch_.sums = sums_.columns();
  batch_.surroundings = surroundings_.columns();
  batch_.scratch = scratch_.data();
}

TensorTile& Collector::collect(size_t count) {
  // Tile's own kernel would sum a batch that grew past this.
  constexpr size_t kRoom = Tile::kBatch - Tile::kPadding;
  static_assert(Tree::kMaxLeaf <= kRoom);
  const size_t padded = ceil_div(count, Tile::kPadding) * Tile::kPadding;
  for (size_t k = 0; k < tile_.dim; ++k) {
    double* column = coordinates(k);
    std::fill(column + count, column + padded, column[count - 1]);
    row_kernels().bounds({column, count, 1}, &low_[k], &high_[k]);
    centre_[k] = low_[k] + (high_[k] - low_[k]) / 2;
  }
  sums_.clear(batch_.receiver_count = count);
  if (batch_.own_tensors) surroundings_.clear(count);
  tensor_kernels().place(batch_, coordinates_.data());

  tree_.walk([&](std::uint32_t index) {
    if (!reaches(index)) return false;
    const Tree::Node& node = tree_.nodes()[index];
    if (!node.is_leaf()) return true;
    if (tile_.waiting + node.size() > kRoom) cast_batch();
    tile_kernels().select(tile_, node.begin, node.end, 0, batch_.reach.none, false);
    return false;
  });
  cast_batch();
  if (!batch_.records) finish_balls();
  if (batch_.own_tensors) classify();
  return sums_;
}

bool Collector::reaches(size_t node) const {
  const double *low = tree_.low(node), *high = tree_.high(node);
  double u = 0;
  for (size_t k = 0; k < tile_.dim; ++k) {
    const double gap = std::max(low_[k] - high[k], low[k] - high_[k]);
    u += std::pow((gap + std::abs(gap)) / 2 * tile_.scale[k], 2);
  }
  return u < batch_.reach.none;
}

void Collector::cast_batch() {
  batch_.voter_count = std::exchange(tile_.waiting, 0);
  if (batch_.voter_count == 0) return;
  tensor_kernels().cast(batch_);
  checkpoint();
}

// A ball's vote is w ((d + 1) I - 2 r r') / (d + 2).
void Collector::finish_balls() {
  const size_t dim = tile_.dim, count = sums_.count();
  std::fill_n(weights_, count, 0.0);
  for (size_t a = 0; a < dim; ++a) {
    const double* diagonal = &sums_.entry(0, a, a);
    for (size_t i = 0; i < count; ++i) weights_[i] += diagonal[i];
  }
  for (size_t a = 0; a < dim; ++a) {
    for (size_t b = a; b < dim; ++b) {
      const double even = a == b ? (dim + 1.0) / (dim + 2) : 0, along = 2.0 / (dim + 2);
      double* column = &sums_.entry(0, a, b);
      for (size_t i = 0; i < count; ++i) column[i] = even * weights_[i] - along * column[i];
    }
  }
}

// The normals end where the eigenvalues first drop sharply. The largest saliency would not do: two
// lines that cross in space give (1, 0, 1). But a point just beside a curve, as noise puts it, gets
// the votes of a junction. There the voters' own tensors still agree, as they do not on a tight
// bend.
void Collector::classify() {
  constexpr double kDrop = 0.2;
  const auto most = static_cast<std::int32_t>(sums_.dim() - 1);
  sums_.decompose();
  bool settled = true;
  for (size_t i = 0; i < sums_.count(); ++i) {
    sums_.dimension[i] = sums_.count_after_drop(i, kDrop);
    settled &= sums_.dimension[i] == most || sums_.value(i, 0) <= 0;
  }
  if (settled) return;
  surroundings_.decompose();
  for (size_t i = 0; i < sums_.count(); ++i) {
    const std::int32_t around = surroundings_.count_after_drop(i, kDrop);
    sums_.dimension[i] = sums_.value(i, 0) > 0 ? std::max(sums_.dimension[i], around) : 0;
  }
}

void collect_at(const Tree& receivers, const TensorVoters& voters, const Receive& receive,
                std::span<const char> wanted) {
  const std::vector<std::uint32_t> leaves = receivers.leaves();
  const size_t grain = std::clamp<size_t>(leaves.size() / 256, 1, 16), dim = receivers.dim();
  std::vector<std::optional<Collector>> collectors(worker_count());
  Progress progress(receivers.size());

  const auto serve = [&](Collector& collector, Slots slots) {
    for (size_t k = 0; k < dim; ++k) {
      std::ranges::transform(slots, collector.coordinates(k),
                             [&](std::uint32_t slot) { return receivers.column(k)[slot]; });
    }
    receive(collector, collector.collect(slots.size()), slots);
  };
  const auto serve_leaf = [&](Collector& collector, std::uint32_t index) {
    const Tree::Node& leaf = receivers.nodes()[index];
    std::uint32_t slots[Tree::kMaxLeaf];
    size_t count = 0;
    for (std::uint32_t slot = leaf.begin; slot < leaf.end; ++slot) {
      if (wanted.empty() || wanted[slot]) slots[count++] = slot;
    }
    bool wide = false;
    for (size_t k = 0; k < dim; ++k) {
      const double width = receivers.high(index)[k] - receivers.low(index)[k];
      wide |= width * voters.sites().scale[k] > Collector::kMaxWidth;
    }
    const size_t step = wide ? 1 : count;
    for (size_t i = 0; i < count; i += step) serve(collector, {slots + i, step});
    progress.advance(leaf.size());
  };
  parallel_for(ceil_div(leaves.size(), grain), [&](size_t task, size_t worker) {
    if (!collectors[worker]) collectors[worker].emplace(voters);
    for (size_t i = task * grain; i < std::min(leaves.size(), (task + 1) * grain); ++i) {
      serve_leaf(*collectors[worker], leaves[i]);
    }
  });
}

}  // namespace votefield
