#include "blobs/convolver.hpp"

#include <algorithm>

#include "blobs/line_kernels.hpp"

namespace votefield::blobs {
namespace {

constexpr size_t kBlock = LineKernels::kBlock, kSlack = LineKernels::kSlack;
constexpr size_t kTapMultiple = LineKernels::kTapMultiple;
constexpr size_t kLongFilter = 256;  // from this radius on, one tile can take a noticeable time

}  // namespace

template <class T>
Convolver<T>::Convolver(const Layout& layout, const Triple<Taps>& taps, double gain, Border border)
    : layout_(layout), border_(border), scratch_(worker_count()) {
  for (size_t k = 0; k < 3; ++k) {
    radius_[k] = radius_of(taps[k]);
    if (k < 2 && radius_[k] == 0) gain *= taps[k][0];  // that pass is skipped
    for (const double tap : taps[k]) taps_[k].push_back(static_cast<T>(k == 2 ? gain * tap : tap));
  }
  taps_[2].resize(ceil_div(taps_[2].size(), kTapMultiple) * kTapMultiple);
  margin_ = padded(radius_[2]);
  max_width_ = std::min(padded(layout.extent[2]), layout.tile_extent[2] + 2 * margin_);
  line_stride_ = max_width_ + 2 * margin_ + kSlack;
  const size_t rows = std::min(layout.extent[1], layout.tile_extent[1] + 2 * radius_[1]);
  plane_stride_ = radius_[0] ? rows * (max_width_ + kRowMultiple) + kRowMultiple : 0;
  zero_row_.resize(max_width_);
}

template <class T>
void Convolver<T>::apply(const T* source, const Receiver& receive) {
  layout_.parallel_tiles([&](size_t tile, size_t worker) {
    Scratch& scratch = scratch_[worker];
    if (scratch.rows.empty()) {
      scratch = {Buffer<T>(kBlock * plane_stride_), Buffer<T>(kBlock * line_stride_),
                 Buffer<T>(max_width_ + 2 * kSlack),
                 std::vector<const T*>(2 * std::max(radius_[0], radius_[1]) + kBlock)};
      std::ranges::fill(scratch.lines, 0);
    }
    filter_tile(tile, source, receive, scratch);
  });
}

template <class T>
void Convolver<T>::filter_tile(size_t tile, const T* source, const Receiver& receive,
                               Scratch& scratch) const {
  const auto& [planes, rows, columns] = layout_.tiles[tile];
  const Range read_rows = widened(rows, radius_[1], layout_.extent[1]);
  const Range read_columns = widened(columns, margin_, layout_.extent[2]);
  const size_t width = read_columns.size(), row_stride = max_width_ + kRowMultiple;
  source += read_columns.begin;
  T *lines = scratch.lines.data() + margin_, *out = scratch.out.data() + kSlack;

  for (size_t y = read_rows.begin; radius_[0] && y < read_rows.end; ++y) {
    filter_across(0, {source + y * layout_.stride[1], layout_.stride[0], 0}, planes, width,
                  scratch.planes.data() + (y - read_rows.begin) * row_stride, plane_stride_,
                  scratch);
  }
  for (size_t z = planes.begin; z < planes.end; ++z) {
    const Rows plane = radius_[0] ? Rows{scratch.planes.data() + (z - planes.begin) * plane_stride_,
                                         row_stride, read_rows.begin}
                                  : Rows{source + z * layout_.stride[0], layout_.stride[1], 0};
    for (size_t first = rows.begin; first < rows.end; first += kBlock) {
      const Range block = {first, std::min(rows.end, first + kBlock)};
      filter_across(1, plane, block, width, lines, line_stride_, scratch);
      for (size_t j = 0; j < block.size(); ++j) {
        extend(lines + j * line_stride_, read_columns, columns);
      }
      for (size_t j = 0; j < block.size(); ++j) {
        const T* start = lines + j * line_stride_ + (columns.begin - read_columns.begin);
        for_type<T>(line_kernels())
            .along(start - radius_[2], taps_[2].data(), taps_[2].size(), columns.size(), out);
        const Triple<size_t> at = {z, first + j, columns.begin};
        receive({tile, at, layout_.offset(at), columns.size()}, out);
      }
      if (radius_[1] + radius_[2] > kLongFilter) checkpoint();
    }
  }
}

template <class T>
void Convolver<T>::filter_across(size_t axis, Rows from, Range wanted, size_t width, T* out,
                                 size_t out_stride, Scratch& scratch) const {
  using Index = std::ptrdiff_t;
  const auto row = [&](size_t index) { return from.data + (index - from.first) * from.stride; };
  const size_t radius = radius_[axis];
  if (radius == 0) {
    for (size_t j = 0; j < wanted.size(); ++j) {
      std::copy_n(row(wanted.begin + j), width, out + j * out_stride);
    }
    return;
  }
  const auto extent = static_cast<Index>(layout_.extent[axis]);
  for (size_t j = 0; j < 2 * radius + kBlock; ++j) {
    Index index = static_cast<Index>(wanted.begin + j) - static_cast<Index>(radius);
    if (border_ == Border::reflect) {
      index = index < 0 ? -1 - index : index >= extent ? 2 * extent - 1 - index : index;
    }
    const bool read = j < 2 * radius + wanted.size() && index >= 0 && index < extent;
    scratch.rows[j] = read ? row(index) : zero_row_.data();
  }
  for_type<T>(line_kernels())
      .across(scratch.rows.data(), taps_[axis].data(), taps_[axis].size(), width, out, out_stride);
}

// Writes what lies beyond the image's borders, as far as the columns `wanted` reach.
template <class T>
void Convolver<T>::extend(T* line, Range held, Range wanted) const {
  const size_t radius = radius_[2];
  const size_t before = radius - std::min(radius, wanted.begin);
  const size_t after = radius - std::min(radius, layout_.extent[2] - wanted.end);
  T* end = line + held.size();
  if (border_ == Border::zero) {
    std::fill_n(end, after, T{});  // nothing ever writes before the line
  } else {
    std::reverse_copy(line, line + before, line - before);
    std::reverse_copy(end - after, end, end);
  }
}

template class Convolver<float>;
template class Convolver<double>;

}  // namespace votefield::blobs
