cmake_minimum_required(VERSION 3.20)
project(votefield VERSION 0.1.0 LANGUAGES CXX)

option(VOTEFIELD_PYTHON "Build the Python extension" OFF)
option(VOTEFIELD_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

if(MSVC)
  message(FATAL_ERROR "votefield needs GCC or Clang. On Windows, use clang++ with Ninja.")
endif()
if(VOTEFIELD_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
endif()
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)
include(cmake/python_package_dir.cmake)
include(third_party/eigen/eigen.cmake)
include(third_party/xsimd/xsimd.cmake)

function(votefield_compile_settings target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_definitions(${target} PRIVATE $<$<PLATFORM_ID:Windows>:NOMINMAX>)
  # NaN marks missing values, so an embedder's fast-math must not reach these sources.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -fno-fast-math
                         -fno-math-errno $<$<BOOL:${VOTEFIELD_WERROR}>:-Werror>)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS cpp/src/*/*.cpp)
file(GLOB simd_sources CONFIGURE_DEPENDS cpp/src/*/*.simd.cpp)
list(REMOVE_ITEM sources ${simd_sources})

add_library(votefield ${sources})
add_library(votefield::votefield ALIAS votefield)
votefield_compile_settings(votefield)
target_include_directories(votefield
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include> $<INSTALL_INTERFACE:include>
  PRIVATE cpp/src)
target_link_libraries(votefield
  PRIVATE OpenMP::OpenMP_CXX Threads::Threads $<BUILD_INTERFACE:Eigen3::Eigen>
          $<BUILD_INTERFACE:votefield_xsimd>)

include(third_party/osqp/osqp.cmake)
include(cmake/instruction_sets.cmake)
include(cmake/install.cmake)

if(VOTEFIELD_PYTHON)
  include(third_party/pybind11/pybind11.cmake)
  file(GLOB bindings CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${bindings})
  votefield_compile_settings(_core)
  target_link_libraries(_core PRIVATE votefield)
  target_include_directories(_core PRIVATE cpp/src)
  set_target_properties(votefield PROPERTIES CXX_VISIBILITY_PRESET hidden)
  install(TARGETS _core LIBRARY DESTINATION votefield COMPONENT python)
endif()
