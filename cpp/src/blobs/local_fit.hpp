#pragma once

#include <optional>

#include "blobs/matrix_kernels.hpp"
#include "blobs/residual.hpp"

namespace votefield::blobs {

/// The least-squares fit of a few atoms to a residual, which knows exactly what it would gain,
/// after fitting again, by taking any atom of a window, by dropping one of its own, or by both.
///
/// Each candidate has a column. With G the members' Gram matrix and g a candidate's overlaps with
/// them, it holds the candidate's shares G^-1 g, its room |atom|^2 - g'G^-1 g, and its pull: the
/// inner product with the residual. Taking and dropping are rank-one updates of these.
class LocalFit {
 public:
  static constexpr size_t kCapacity = 64;

  /// No window may be larger than `window_size`, whose last extent is padded.
  LocalFit(const Dictionary& dictionary, Residual& residual, const Triple<size_t>& window_size);

  struct Member {
    Atom atom;
    double weight;
    double subtracted;  ///< the weight that the residual knows of
  };
  /// The candidates are the window's atoms. Fits the members' weights.
  void open(const Box& window, const std::vector<Member>& members);
  /// Bars a candidate that is in use, but is no member.
  void forbid(const Atom& atom);
  /// Brings the residual up to date.
  void close();

  const std::vector<Member>& members() const { return members_; }
  bool in_window(const Atom& atom) const;

  struct Offer {
    Atom atom;
    double gain;  ///< in the sum of squared errors
  };
  /// The best candidate, if it gains more than `to_beat`.
  std::optional<Offer> best(double to_beat) const;
  /// The same, as it would be once a member were dropped.
  std::optional<Offer> best_without(size_t member, double to_beat) const;
  double cost_of_dropping(size_t member) const;

  /// The atom becomes the last member, unless its offer proves to have been rounding error.
  bool take(const Atom& atom);
  /// The last member gets its number.
  void drop(size_t member);

 private:
  size_t column_of(const Atom& atom) const;
  std::optional<Offer> offer(BestColumn found) const;
  /// For each candidate, the product over the axes of `factor(axis, scale, position)`.
  template <class Factor>
  void fill_row(float* row, const Factor& factor);
  void invert_gram();
  void subtract_from_inverse(const double* row, double factor);
  float* shares(size_t member) const { return &shares_[member * row_stride_]; }
  double& inverse(size_t i, size_t j) const { return inverse_[i * kCapacity + j]; }

  const Dictionary& dictionary_;
  Residual& residual_;
  const MatrixKernels& kernels_ = matrix_kernels();
  Triple<size_t> size_, strides_;
  size_t per_scale_, columns_, row_stride_;
  Box window_;
  std::vector<Member> members_, dropped_;
  Buffer<float> overlaps_, shares_, room_, pull_, first_pull_, small_inverse_;
  Buffer<double> inverse_;
  std::vector<float> scratch_;
};

}  // namespace votefield::blobs
