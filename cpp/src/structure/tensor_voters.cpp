#include "structure/tensor_voters.hpp"

#include <numeric>

#include "base/parallel.hpp"
#include "base/require.hpp"

namespace votefield {

using std::size_t;

Sites::Sites(const Cloud& cloud, std::span<const double> axis_scale, Reach of_votes)
    : Sites(cloud, axis_scale, of_votes, group_equal_rows(cloud.rows)) {}

Sites::Sites(const Cloud& cloud, std::span<const double> axis_scale, Reach of_votes,
             const RowGroups& groups)
    : scale(axis_scale),
      reach(of_votes),
      tree(groups.first_row.size() == cloud.rows.count
               ? Tree(cloud, scale)
               : Tree(Cloud(cloud.rows, groups.first_row), scale)),
      starts_(result_vector<std::uint32_t>(tree.size() + 1)),
      rows_(result_vector<std::uint32_t>(cloud.rows.count)) {
  const std::vector<std::uint32_t> slots = tree.slot_of_each_row();
  for (const std::uint32_t group : groups.group_of_row) ++starts_[slots[group]];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (size_t row = rows_.size(); row-- > 0;)
    rows_[--starts_[slots[groups.group_of_row[row]]]] = row;
}

TensorVoters::TensorVoters(const Sites& sites, size_t count, size_t max_rank)
    : sites_(&sites),
      record_size_(max_rank ? VoterRecord::size(sites.tree.dim(), max_rank) : 0),
      values_(result_vector<double>(sites.tree.size() + Tree::kPadding)),
      records_(result_vector<float>(count * record_size_)) {}

TensorVoters TensorVoters::balls(const Sites& sites) {
  TensorVoters voters(sites, 0, 0);
  for (size_t slot = 0; slot < sites.tree.size(); ++slot) {
    voters.values_[slot] = sites.rows(slot).size();
  }
  return voters;
}

TensorVoters TensorVoters::by_slot(const Sites& sites, size_t max_rank) {
  TensorVoters voters(sites, sites.tree.size(), max_rank);
  std::iota(voters.values_.begin(), voters.values_.end(), 0);
  return voters;
}

TensorVoters TensorVoters::by_row(const Sites& sites, size_t max_rank) {
  TensorVoters voters(sites, sites.row_count(), max_rank);
  for (size_t slot = 0; slot < sites.tree.size(); ++slot) {
    voters.values_[slot] = sites.rows_before(slot);
    for (size_t i = sites.rows_before(slot); i + 1 < sites.rows_before(slot + 1); ++i) {
      voters[i].record[VoterRecord::kMore] = 1;
    }
  }
  return voters;
}

void TensorVoters::add_own_tensors(size_t slot, float* packed) const {
  const size_t dim = sites_->tree.dim();
  const float* record = &records_[static_cast<size_t>(values_[slot]) * record_size_];
  for (bool more = true; more; record += record_size_) {
    float eigenvalue = 0;
    for (auto k = static_cast<size_t>(record[VoterRecord::kRank]); k-- > 0;) {
      const float *saliency = record + VoterRecord::size(dim, k), *normal = saliency + 1;
      eigenvalue += *saliency;
      for (size_t a = 0, c = 0; a < dim; ++a) {
        for (size_t b = a; b < dim; ++b) packed[c++] += eigenvalue * normal[a] * normal[b];
      }
    }
    more = record[VoterRecord::kMore] != 0;
  }
}

void TensorVoters::prepare_last_pass() {
  const size_t size = packed_size(sites_->tree.dim());
  own_tensors_ = result_vector<float>(records_.size() / record_size_ * size);
  parallel_ranges(sites_->tree.size(), ceil_div(1 << 16, size), [&](size_t begin, size_t end) {
    for (size_t slot = begin; slot < end; ++slot) {
      add_own_tensors(slot, &own_tensors_[static_cast<size_t>(values_[slot]) * size]);
    }
  });
}

void require_passes(std::int64_t passes) {
  constexpr std::int64_t kMaxPasses = 1000;
  require(passes >= 1 && passes <= kMaxPasses, "passes must be from 1 to ", kMaxPasses, ", got ",
          passes, ".");
}

}  // namespace votefield
