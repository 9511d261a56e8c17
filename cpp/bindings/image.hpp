#pragma once

#include <optional>
#include <string>
#include <tuple>

#include "glue.hpp"
#include "votefield/image.hpp"

namespace votefield::bindings {

using Mask = py::array_t<bool, py::array::c_style>;

/// The arguments of image_view.
using ImageParts = std::tuple<py::array, std::optional<std::string>, std::optional<Mask>>;

template <class... Pointers>
void point_at(const py::array& array, std::variant<const Pointers*...>& data) {
  const bool found = ((py::isinstance<py::array_t<Pointers>>(array) &&
                       (data = static_cast<const Pointers*>(array.data()), true)) ||
                      ...);
  if (!found) throw py::type_error("the core does not read this dtype");
}

/// Borrows what votefield._images.Image holds: an aligned array with its channels last.
inline ImageView image_view(const py::array& values, const std::optional<std::string>& color,
                            const std::optional<Mask>& valid) {
  ImageView image;
  point_at(values, image.data);
  const py::ssize_t rank = values.ndim() - 1;
  image.channels = values.shape(rank);
  image.shape.assign(values.shape(), values.shape() + rank);
  for (py::ssize_t axis = 0; axis <= rank; ++axis) {
    image.strides.push_back(values.strides(axis) / values.itemsize());
  }
  image.color = !color ? Color::bands : *color == "rgb" ? Color::rgb : Color::rgba;
  if (valid) image.valid = reinterpret_cast<const std::uint8_t*>(valid->data());
  return image;
}

}  // namespace votefield::bindings
