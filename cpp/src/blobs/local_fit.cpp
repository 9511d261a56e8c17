#include "blobs/local_fit.hpp"

#include <algorithm>

namespace votefield::blobs {
namespace {

using Index = std::ptrdiff_t;

// A penalty on the squared weights. It keeps G^-1 within what single precision resolves, and the
// search away from nearly equal blobs with huge opposite weights.
constexpr double kRidge = 1e-4;
// A member, as its own candidate, has a room of two ridges.
constexpr float kLeastRoom = 2e-3f;
constexpr float kNoRoom = -1e30f;

}  // namespace

LocalFit::LocalFit(const Dictionary& dictionary, Residual& residual,
                   const Triple<size_t>& window_size)
    : dictionary_(dictionary),
      residual_(residual),
      size_(window_size),
      strides_{size_[1] * size_[2], size_[2], 1},
      per_scale_(size_[0] * strides_[0]),
      columns_(dictionary.scales() * per_scale_),
      row_stride_(columns_ + kRowMultiple),
      overlaps_(kCapacity * row_stride_),
      shares_(kCapacity * row_stride_),
      room_(columns_),
      pull_(columns_),
      first_pull_(columns_),
      small_inverse_(kCapacity * kCapacity),
      inverse_(kCapacity * kCapacity) {
  std::ranges::fill(inverse_, 0);
}

bool LocalFit::in_window(const Atom& atom) const {
  for (size_t k = 0; k < 3; ++k) {
    if (atom.at[k] - window_[k].begin >= window_[k].size()) return false;
  }
  return true;
}

size_t LocalFit::column_of(const Atom& atom) const {
  size_t column = atom.scale * per_scale_;
  for (size_t k = 0; k < 3; ++k) column += (atom.at[k] - window_[k].begin) * strides_[k];
  return column;
}

template <class Factor>
void LocalFit::fill_row(float* row, const Factor& factor) {
  for (size_t scale = 0; scale < dictionary_.scales(); ++scale, row += per_scale_) {
    float factors[3][kMaxBoxSide], lines[kMaxBoxSide];
    for (size_t k = 0; k < 3; ++k) {
      for (size_t i = 0; i < size_[k]; ++i) {
        const size_t at = window_[k].begin + i;
        factors[k][i] = at < window_[k].end ? static_cast<float>(factor(k, scale, at)) : 0;
      }
    }
    for (size_t z = 0; z < size_[0]; ++z) {
      for (size_t y = 0; y < size_[1]; ++y) lines[z * size_[1] + y] = factors[0][z] * factors[1][y];
    }
    kernels_.floats.multiply({lines, 1}, {factors[2], 0}, {row, Index(size_[2])},
                             size_[0] * size_[1], 1, size_[2]);
  }
}

// inverse -= factor row row'
void LocalFit::subtract_from_inverse(const double* row, double factor) {
  double factors[kCapacity];
  const size_t count = members_.size();
  for (size_t i = 0; i < count; ++i) factors[i] = factor * row[i];
  kernels_.doubles.subtract_outer(factors, row, {inverse_.data(), kCapacity}, count, count);
}

// Sweeps each pivot in turn, which leaves the negated inverse.
void LocalFit::invert_gram() {
  const size_t count = members_.size();
  for (size_t i = 0; i < count; ++i) {
    for (size_t j = 0; j <= i; ++j) {
      inverse(i, j) = inverse(j, i) = dictionary_.overlap(members_[i].atom, members_[j].atom);
    }
    inverse(i, i) += kRidge;
  }
  double row[kCapacity] = {};
  for (size_t pivot = 0; pivot < count; ++pivot) {
    std::copy_n(&inverse(pivot, 0), count, row);
    const double factor = 1 / row[pivot];
    subtract_from_inverse(row, factor);
    for (size_t j = 0; j < count; ++j) inverse(pivot, j) = inverse(j, pivot) = factor * row[j];
    inverse(pivot, pivot) = -factor;
  }
  for (size_t i = 0; i < count; ++i) {
    for (size_t j = 0; j < count; ++j) {
      small_inverse_[i * kCapacity + j] = static_cast<float>(inverse(i, j) = -inverse(i, j));
    }
  }
}

void LocalFit::open(const Box& window, const std::vector<Member>& members) {
  window_ = window;
  members_ = members;
  dropped_.clear();
  const size_t count = members_.size();
  std::ranges::fill(pull_, 0);
  for (size_t scale = 0; scale < dictionary_.scales(); ++scale) {
    residual_.correlate(scale, window, &pull_[scale * per_scale_], strides_, scratch_);
  }
  std::ranges::copy(pull_, first_pull_.begin());
  fill_row(room_.data(), [&](size_t k, size_t scale, size_t at) {
    return dictionary_.overlap(k, {scale, {at, at, at}}, scale, at);
  });
  for (float& room : room_) room += static_cast<float>(kRidge);

  double pulls[kCapacity];
  for (size_t i = 0; i < count; ++i) {
    const Member& member = members_[i];
    pulls[i] = residual_.correlate(member.atom, scratch_) - kRidge * member.weight;
    fill_row(&overlaps_[i * row_stride_], [&](size_t k, size_t scale, size_t at) {
      return dictionary_.overlap(k, member.atom, scale, at);
    });
  }
  invert_gram();
  kernels_.floats.multiply({small_inverse_.data(), kCapacity},
                           {overlaps_.data(), Index(row_stride_)},
                           {shares_.data(), Index(row_stride_)}, count, count, columns_);
  for (size_t i = 0; i < count; ++i) {
    double change = 0;
    for (size_t j = 0; j < count; ++j) change += inverse(i, j) * pulls[j];
    members_[i].weight += change;
    const auto small_change = static_cast<float>(change);
    const float* overlaps = &overlaps_[i * row_stride_];
    kernels_.floats.subtract_outer(&small_change, overlaps, {pull_.data(), 0}, 1, columns_);
    kernels_.subtract_products(1, overlaps, shares(i), room_.data(), columns_);
  }
}

void LocalFit::forbid(const Atom& atom) { room_[column_of(atom)] = kNoRoom; }

void LocalFit::close() {
  for (const Member& member : dropped_) residual_.subtract(member.atom, -member.subtracted);
  for (const Member& member : members_) {
    residual_.subtract(member.atom, member.weight - member.subtracted);
  }
}

std::optional<LocalFit::Offer> LocalFit::offer(BestColumn found) const {
  if (found.gain == 0) return {};
  Atom atom = {found.column / per_scale_, {}};
  for (size_t k = 0; k < 3; ++k) {
    atom.at[k] = window_[k].begin + found.column / strides_[k] % size_[k];
  }
  // Rounding can hide that a candidate is a member already.
  const auto same = [&](const Member& member) { return member.atom == atom; };
  if (std::ranges::any_of(members_, same)) return {};
  return Offer{atom, found.gain};
}

std::optional<LocalFit::Offer> LocalFit::best(double to_beat) const {
  return offer(kernels_.best_column(pull_.data(), room_.data(), pull_.data(), 0, 0, kLeastRoom,
                                    static_cast<float>(to_beat), columns_));
}

std::optional<LocalFit::Offer> LocalFit::best_without(size_t member, double to_beat) const {
  const double widening = 1 / inverse(member, member);
  return offer(kernels_.best_column(pull_.data(), room_.data(), shares(member),
                                    static_cast<float>(members_[member].weight * widening),
                                    static_cast<float>(widening), kLeastRoom,
                                    static_cast<float>(to_beat), columns_));
}

double LocalFit::cost_of_dropping(size_t member) const {
  return members_[member].weight * members_[member].weight / inverse(member, member);
}

bool LocalFit::take(const Atom& atom) {
  const size_t count = members_.size(), column = column_of(atom);
  // The new member's own shares, room and pull are found again in double precision.
  double overlaps[kCapacity], own_shares[kCapacity] = {};
  for (size_t i = 0; i < count; ++i) overlaps[i] = dictionary_.overlap(members_[i].atom, atom);
  kernels_.doubles.multiply({overlaps, 0}, {inverse_.data(), kCapacity}, {own_shares, 0}, 1, count,
                            count);
  double room = dictionary_.overlap(atom, atom) + kRidge;
  double exact_pull = first_pull_[column];
  for (const Member& gone : dropped_)
    exact_pull += dictionary_.overlap(gone.atom, atom) * gone.subtracted;
  float small_overlaps[kCapacity], small_shares[kCapacity];
  for (size_t i = 0; i < count; ++i) {
    room -= overlaps[i] * own_shares[i];
    exact_pull -= overlaps[i] * (members_[i].weight - members_[i].subtracted);
    small_overlaps[i] = static_cast<float>(overlaps[i]);
    small_shares[i] = static_cast<float>(own_shares[i]);
  }
  if (!(room > kLeastRoom / 2)) {
    forbid(atom);
    return false;
  }
  const auto pull = static_cast<float>(exact_pull);
  const double weight = exact_pull / room;

  float *added = shares(count), *explained = overlaps_.data();
  fill_row(added, [&](size_t k, size_t scale, size_t at) {
    return dictionary_.overlap(k, atom, scale, at);
  });
  kernels_.floats.multiply({small_overlaps, 0}, {shares_.data(), Index(row_stride_)},
                           {explained, 0}, 1, count, columns_);
  const auto factor = static_cast<float>(1 / room);
  for (size_t j = 0; j < columns_; ++j) added[j] = (added[j] - explained[j]) * factor;
  kernels_.floats.subtract_outer(small_shares, added, {shares_.data(), Index(row_stride_)}, count,
                                 columns_);
  kernels_.floats.subtract_outer(&pull, added, {pull_.data(), 0}, 1, columns_);
  kernels_.subtract_products(static_cast<float>(room), added, added, room_.data(), columns_);

  subtract_from_inverse(own_shares, -1 / room);
  for (size_t i = 0; i < count; ++i) {
    members_[i].weight -= own_shares[i] * weight;
    inverse(i, count) = inverse(count, i) = -own_shares[i] / room;
  }
  inverse(count, count) = 1 / room;
  members_.push_back({atom, weight, 0});
  return true;
}

void LocalFit::drop(size_t member) {
  const size_t count = members_.size(), last = count - 1;
  const Member dropped = members_[member];
  if (dropped.subtracted != 0) dropped_.push_back(dropped);

  double row[kCapacity] = {};
  std::copy_n(&inverse(member, 0), count, row);
  const double factor = 1 / row[member];
  float factors[kCapacity];
  for (size_t i = 0; i < count; ++i) {
    factors[i] = static_cast<float>(row[i] * factor);
    members_[i].weight -= row[i] * factor * dropped.weight;
  }
  float* freed = overlaps_.data();
  std::copy_n(shares(member), columns_, freed);
  const auto shift = static_cast<float>(-dropped.weight * factor);
  kernels_.floats.subtract_outer(factors, freed, {shares_.data(), Index(row_stride_)}, count,
                                 columns_);
  kernels_.floats.subtract_outer(&shift, freed, {pull_.data(), 0}, 1, columns_);
  kernels_.subtract_products(static_cast<float>(-factor), freed, freed, room_.data(), columns_);
  subtract_from_inverse(row, factor);

  if (member != last) {
    members_[member] = members_[last];
    std::copy_n(shares(last), columns_, shares(member));
    for (size_t i = 0; i < count; ++i) inverse(member, i) = inverse(last, i);
    for (size_t i = 0; i < count; ++i) inverse(i, member) = inverse(i, last);
  }
  members_.pop_back();
}

}  // namespace votefield::blobs
