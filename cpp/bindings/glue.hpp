#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <utility>
#include <vector>

#include "votefield/points.hpp"
#include "votefield/runtime.hpp"

namespace votefield::bindings {

namespace py = pybind11;

using Array = py::array_t<double, py::array::c_style>;

inline PointsView view(const Array& rows) {
  const auto matrix = rows.unchecked<2>();
  return {rows.data(), static_cast<std::size_t>(matrix.shape(0)),
          static_cast<std::size_t>(matrix.shape(1))};
}

/// Hands the vector's memory to NumPy.
template <class T>
py::array_t<T> to_array(std::vector<T>&& values, std::vector<std::size_t> shape) {
  auto* owned = new std::vector<T>(std::move(values));
  py::capsule owner(owned, [](void* vector) { delete static_cast<std::vector<T>*>(vector); });
  return py::array_t<T>(std::move(shape), owned->data(), owner);
}

template <class T>
py::array_t<T> to_array(std::vector<T>&& values) {
  const std::size_t size = values.size();
  return to_array(std::move(values), {size});
}

inline py::array_t<double> to_array(Points&& points) {
  const std::size_t count = points.count();
  return to_array(std::move(points.values), {count, points.dim});
}

/// Runs `work` without the GIL. Ctrl-C stops it, and `report`, unless None, gets the fraction done.
template <class Work>
auto run(const py::object& report, const Work& work) {
  Watch watch([&](double fraction) {
    py::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!report.is_none()) report(fraction);
  });
  py::gil_scoped_release release;
  return work();
}

}  // namespace votefield::bindings
