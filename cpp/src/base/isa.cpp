#include "base/isa.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string_view>
#include <xsimd/config/xsimd_cpuid.hpp>

#include "base/require.hpp"
#include "votefield/runtime.hpp"

namespace votefield {
namespace {

constexpr std::array<std::string_view, 3> kNames = {"baseline", "avx2", "avx512"};

Isa widest_supported() {
#ifdef VOTEFIELD_X86_DISPATCH
  const auto has = xsimd::available_architectures();
  if (!has.fma3_avx2) return Isa::baseline;
  // Every processor that has these has VL too.
  const bool avx512 = has.avx512f && has.avx512cd && has.avx512dq && has.avx512bw;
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
