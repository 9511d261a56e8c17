#pragma once

#include "glue.hpp"
#include "votefield/field.hpp"

namespace votefield::bindings {

/// A Field with the array that it borrows.
struct BoundField {
  Array points;
  Field field;
};

}  // namespace votefield::bindings
