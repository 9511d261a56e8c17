#pragma once

#include "glue.hpp"
#include "votefield/field.hpp"

namespace votefield::bindings {

inline Points copy_of(const Array& rows) {
  return {{rows.data(), rows.data() + rows.size()}, view(rows).dim};
}

inline Weights to_weights(const std::optional<Array>& weights) {
  if (!weights) return {};
  return std::span(weights->data(), weights->unchecked<1>().size());
}

/// A Field with the array that it borrows.
struct BoundField {
  Array points;
  Field field;
};

}  // namespace votefield::bindings
