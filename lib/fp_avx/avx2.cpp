// The narrow-limb arithmetic on AVX2. Only this file is built with those instructions.
#include <immintrin.h>

#include "lib/fp_avx/backends.h"
#include "lib/fp_avx/narrow_limbs.h"

namespace csidh::fp {
namespace {

struct Avx2 {
  using Vector = Vector4;

  static Vector multiply(Vector a, Vector b) { return Vector(_mm256_mul_epu32(__m256i(a), __m256i(b))); }
  static void pin(Vector& vector) { OPTIMISER_BARRIER("+v", vector); }
};

}  // namespace

const Arithmetic& avx2_4_lanes(std::size_t prime) {
  return Primes::arithmetic<SlicedArithmetic, InLanes<NarrowLimbs<Avx2>, 4>>(prime);
}
const Arithmetic& avx2_8_lanes(std::size_t prime) {
  return Primes::arithmetic<SlicedArithmetic, InLanes<NarrowLimbs<Avx2>, 8>>(prime);
}

}  // namespace csidh::fp
