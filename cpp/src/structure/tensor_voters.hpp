#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "structure/tensor_kernels.hpp"
#include "voting/row_groups.hpp"
#include "voting/tree.hpp"

namespace votefield {

/// Distinct places in tree order, with the rows that each slot stands for.
class Sites {
 public:
  /// Borrows `axis_scale`, the bandwidths in one unit of each axis.
  Sites(const Cloud& cloud, std::span<const double> axis_scale, Reach of_votes);

  std::size_t row_count() const { return rows_.size(); }
  /// How many rows belong to the slots before this one.
  std::size_t rows_before(std::size_t slot) const { return starts_[slot]; }
  std::span<const std::uint32_t> rows(std::size_t slot) const {
    return {rows_.data() + starts_[slot], rows_.data() + starts_[slot + 1]};
  }

  std::span<const double> scale;
  Reach reach;
  Tree tree;

 private:
  Sites(const Cloud& cloud, std::span<const double> axis_scale, Reach of_votes,
        const RowGroups& groups);

  std::vector<std::uint32_t> starts_, rows_;
};

/// One voter's record, to be filled in.
struct Voter {
  float* record;
  std::size_t dim;

  std::size_t rank() const { return static_cast<std::size_t>(record[VoterRecord::kRank]); }
  void set_rank(std::size_t rank) const { record[VoterRecord::kRank] = static_cast<float>(rank); }
  /// The weight of the projector on normals 0 to k.
  float& saliency(std::size_t k) const { return record[VoterRecord::size(dim, k)]; }
  float* normal(std::size_t k) const { return &saliency(k) + 1; }
};

/// The tensors that vote from some Sites, which it borrows.
class TensorVoters {
 public:
  /// A unit ball for each row.
  static TensorVoters balls(const Sites& sites);
  /// Room for one voter a slot, of up to `max_rank` normals.
  static TensorVoters by_slot(const Sites& sites, std::size_t max_rank);
  /// The same for each row, in the order of the slots. Votes are not linear in the tensor, so
  /// voters that share a place but not their normals cannot be added up.
  static TensorVoters by_row(const Sites& sites, std::size_t max_rank);

  const Sites& sites() const { return *sites_; }
  Voter operator[](std::size_t index) {
    return {&records_[index * record_size_], sites_->tree.dim()};
  }

  bool are_balls() const { return record_size_ == 0; }
  /// Adds the packed tensors of a slot's voters to `packed`.
  void add_own_tensors(std::size_t slot, float* packed) const;
  /// Call it once the voters are filled in, if their votes are to be classified.
  void prepare_last_pass();

  // What TensorBatch reads.
  const double* values() const { return values_.data(); }
  const float* records() const { return are_balls() ? nullptr : records_.data(); }
  const float* own_tensors() const { return own_tensors_.empty() ? nullptr : own_tensors_.data(); }
  std::size_t record_size() const { return record_size_; }

 private:
  TensorVoters(const Sites& sites, std::size_t count, std::size_t max_rank);

  const Sites* sites_;
  std::size_t record_size_;
  std::vector<double> values_;
  std::vector<float> records_, own_tensors_;
};

/// Refuses a number of passes that is out of range.
void require_passes(std::int64_t passes);

}  // namespace votefield
