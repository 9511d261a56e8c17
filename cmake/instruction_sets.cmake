# Compiles every *.simd.cpp once per instruction set; cpp/src/base/isa.hpp picks one at run time.
function(votefield_add_instruction_set name)
  set(target votefield_${name})
  add_library(${target} OBJECT ${simd_sources})
  votefield_compile_settings(${target})
  target_include_directories(${target} PRIVATE cpp/include cpp/src)
  target_link_libraries(${target} PRIVATE votefield_xsimd)
  target_compile_definitions(${target} PRIVATE VOTEFIELD_ISA=${name} NDEBUG)
  # Optimised in every build type: functions left out of line become weak symbols, and the linker
  # may keep the AVX-512 copy for all callers.
  target_compile_options(${target} PRIVATE -O3 -ffp-contract=fast ${ARGN})
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_sources(votefield PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

votefield_add_instruction_set(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(avx2_flags -mavx2 -mfma -mpopcnt)
  votefield_add_instruction_set(avx2 ${avx2_flags})
  votefield_add_instruction_set(avx512 ${avx2_flags} -mavx512f -mavx512cd -mavx512dq -mavx512bw
                                -mavx512vl)
  target_compile_definitions(votefield PRIVATE VOTEFIELD_X86_DISPATCH)
endif()
