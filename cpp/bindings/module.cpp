#include "glue.hpp"

namespace votefield::bindings {

void bind_runtime(py::module_& module);
void bind_field(py::module_& module);
void bind_flat_shift(py::module_& module);
void bind_mean_shift(py::module_& module);
void bind_segmentation(py::module_& module);
void bind_matching(py::module_& module);
void bind_motion(py::module_& module);
void bind_structure(py::module_& module);
void bind_blobs(py::module_& module);
void bind_chunks(py::module_& module);
void bind_crops(py::module_& module);

}  // namespace votefield::bindings

PYBIND11_MODULE(_core, module) {
  using namespace votefield::bindings;
  votefield::instruction_set();  // a misspelt VOTEFIELD_ISA fails the import, not some later call
  bind_runtime(module);
  bind_field(module);
  bind_flat_shift(module);
  bind_mean_shift(module);
  bind_segmentation(module);
  bind_matching(module);
  bind_motion(module);
  bind_structure(module);
  bind_blobs(module);
  bind_chunks(module);
  bind_crops(module);
}
