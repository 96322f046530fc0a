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

template <class Primes>
const Arithmetic& avx2(std::size_t lanes, std::size_t prime) {
  return sliced<Primes, NarrowLimbs<Avx2>, 4, 8>(lanes, prime);
}
template const Arithmetic& avx2<CSIDH_PRIMES>(std::size_t, std::size_t);

}  // namespace csidh::fp
