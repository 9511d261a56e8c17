#pragma once

#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

namespace votefield {

enum class Color {
  bands,  ///< any number of plain channels; one is grey
  rgb,    ///< sRGB, compared in CIE Lab
  rgba,   ///< the same, and pixels whose fourth channel is zero are left out
};

/// A borrowed image or volume.
struct ImageView {
  std::variant<const std::uint8_t*, const std::uint16_t*, const std::int16_t*, const std::int32_t*,
               const std::int64_t*, const float*, const double*>
      data;
  /// (rows, columns) or (slices, rows, columns).
  std::vector<std::size_t> shape;
  std::size_t channels = 1;
  Color color = Color::bands;
  /// In elements: one an axis, then the channels'. Empty means row-major with the channels last.
  std::vector<std::ptrdiff_t> strides = {};
  /// Row-major, one a pixel, zero where it is to be left out. So are pixels that are not finite.
  const std::uint8_t* valid = nullptr;
};

}  // namespace votefield
