#include <cstdlib>
#include <string_view>

#include "kernels/kernels.h"

#ifdef __aarch64__
#include <sys/auxv.h>
#endif

namespace bertmcn::kernels {
namespace {

const Kernels* choose() {
  const char* setting = std::getenv("BERTMCN_KERNELS");
  const std::string_view wanted = setting ? setting : "";
  if (wanted == "plain") return nullptr;
#ifdef __aarch64__
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) && wanted != "neon" ? &kNeonDot : &kNeon;
#else
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return nullptr;
  if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512vl") || wanted == "avx2")
    return &kAvx2;
  return __builtin_cpu_supports("avx512vnni") && wanted != "avx512" ? &kAvx512Vnni : &kAvx512;
#endif
}

}  // namespace

const Kernels* best() {
  static const Kernels* chosen = choose();
  return chosen;
}

}  // namespace bertmcn::kernels
