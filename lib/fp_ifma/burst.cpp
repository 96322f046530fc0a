// IFMA instructions at the highest rate that a core can issue them.
#include <immintrin.h>

#include "lib/fp_ifma/issue_rate.h"

namespace csidh::fp {

std::size_t issue_ifma_burst() {
  constexpr std::size_t kRounds = 4096, kSums = 24;
  __m512i sums[kSums]{}, factor = _mm512_set1_epi64(opaque(3));
  for (std::size_t round = 0; round < kRounds; ++round) {
#pragma GCC unroll 24
    for (__m512i& sum : sums) {
      sum = _mm512_madd52lo_epu64(sum, factor, factor);
      asm volatile("" : "+v"(sum));  // Or the compiler sees that all sums are alike, and that nobody wants them.
    }
  }
  return kRounds * kSums;
}

}  // namespace csidh::fp
