#pragma once

// A *.simd.cpp file is compiled once per instruction set, into namespace votefield::VOTEFIELD_ISA.
// It exports one constant table of function pointers and keeps the rest in an unnamed namespace.
// It takes plain pointers and avoids containers: a library function left out of line would be
// shared between the instruction sets by the linker.

namespace votefield {

enum class Isa { baseline, avx2, avx512 };

/// The widest set that the processor has and VOTEFIELD_ISA allows.
Isa active_isa();

}  // namespace votefield

#ifdef VOTEFIELD_X86_DISPATCH
#define VOTEFIELD_PICK_TABLE(name)            \
  (active_isa() == Isa::avx512 ? avx512::name \
   : active_isa() == Isa::avx2 ? avx2::name   \
                               : baseline::name)
#else
#define VOTEFIELD_PICK_TABLE(name) baseline::name
#endif

/// In namespace votefield: declares each set's table `name`, and `name()` for the active one.
#ifdef VOTEFIELD_ISA
#define VOTEFIELD_DISPATCH(Table, name) \
  namespace VOTEFIELD_ISA {             \
  extern const Table name;              \
  }
#else
#define VOTEFIELD_DISPATCH(Table, name)                     \
  namespace baseline {                                      \
  extern const Table name;                                  \
  }                                                         \
  namespace avx2 {                                          \
  extern const Table name;                                  \
  }                                                         \
  namespace avx512 {                                        \
  extern const Table name;                                  \
  }                                                         \
  inline const Table& name() {                              \
    static const Table& table = VOTEFIELD_PICK_TABLE(name); \
    return table;                                           \
  }
#endif
