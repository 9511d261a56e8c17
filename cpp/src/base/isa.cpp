#include "base/isa.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>

#include "base/require.hpp"
#include "votefield/runtime.hpp"

namespace votefield {
namespace {

constexpr std::array<std::string_view, 3> kNames = {"baseline", "avx2", "avx512"};

Isa widest_supported() {
#ifdef VOTEFIELD_X86_DISPATCH
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return Isa::baseline;
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512vl");
  return avx512 ? Isa::avx512 : Isa::avx2;
#else
  return Isa::baseline;
#endif
}

Isa widest_allowed() {
  const char* name = std::getenv("VOTEFIELD_ISA");
  if (!name || !*name) return Isa::avx512;
  const auto found = std::find(kNames.begin(), kNames.end(), name);
  require(found != kNames.end(), "VOTEFIELD_ISA must be baseline, avx2 or avx512, got '", name,
          "'.");
  return static_cast<Isa>(found - kNames.begin());
}

}  // namespace

Isa active_isa() {
  static const Isa isa = std::min(widest_supported(), widest_allowed());
  return isa;
}

const char* instruction_set() { return kNames[static_cast<int>(active_isa())].data(); }

}  // namespace votefield
