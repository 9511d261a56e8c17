#include "glue.hpp"

namespace votefield::bindings {

void bind_runtime(py::module_& module) {
  module.def("thread_count", thread_count);
  module.def("set_thread_count", set_thread_count, py::arg("count"));
  module.def("instruction_set", instruction_set);
}

}  // namespace votefield::bindings
