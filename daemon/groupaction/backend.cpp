#include "daemon/groupaction/backend.h"

#include "lib/base/cpu.h"
#include "lib/fp/portable.h"
#include "lib/fp_avx/backends.h"
#include "lib/fp_ifma/backends.h"

namespace csidh {

std::span<const Backend> backends() {
#ifdef __x86_64__
  const CpuFeatures cpu = cpu_features();
  const auto words = cpu.mulx_adx ? fp::mulx_words : fp::plain_words;
  static const Backend kBackends[] = {
      {"ifma", "AVX-512 IFMA", cpu.ifma, fp::ifma_2x4, fp::ifma_8x1, 3},
      {"avx512f", "AVX-512F", cpu.avx512f, words, fp::avx512f_8x1, 5},
      {"avx2", "AVX2", cpu.avx2, words, fp::avx2_8x1, 5},
      {"portable", "", true, words},
  };
#else
#ifdef __aarch64__
  const auto words = fp::armv8_words;
#else
  const auto words = fp::plain_words;
#endif
  static const Backend kBackends[] = {
      {"ifma", "AVX-512 IFMA"}, {"avx512f", "AVX-512F"}, {"avx2", "AVX2"}, {"portable", "", true, words}};
#endif
  return kBackends;
}

}  // namespace csidh
