# A project of its own, which uses votefield as an embedder does: the installed package, or the
# sources at VOTEFIELD_SOURCE. Each file here is a test, and so is the program in the manual.
cmake_minimum_required(VERSION 3.20)
project(consumer LANGUAGES CXX)

if(VOTEFIELD_SOURCE)
  add_subdirectory(${VOTEFIELD_SOURCE} votefield)
else()
  find_package(votefield REQUIRED)
endif()

set(page ${PROJECT_SOURCE_DIR}/../../docs/building.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
file(READ ${page} text)
string(REGEX MATCH "```cpp\n([^`]*)```" block "${text}")
file(CONFIGURE OUTPUT manual.cpp CONTENT "${CMAKE_MATCH_1}" @ONLY)

enable_testing()
file(GLOB tests CONFIGURE_DEPENDS *.cpp)
foreach(test IN LISTS tests ITEMS ${PROJECT_BINARY_DIR}/manual.cpp)
  get_filename_component(name ${test} NAME_WE)
  add_executable(${name} ${test})
  target_link_libraries(${name} PRIVATE votefield::votefield)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
