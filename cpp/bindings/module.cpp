#include "glue.hpp"

namespace votefield::bindings {

void bind_runtime(py::module_& module);

}  // namespace votefield::bindings

PYBIND11_MODULE(_core, module) {
  using namespace votefield::bindings;
  votefield::instruction_set();  // a misspelt VOTEFIELD_ISA fails the import, not some later call
  bind_runtime(module);
}
