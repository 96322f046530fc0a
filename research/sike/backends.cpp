// Lists what this processor can run.
#include "research/sike/backends.h"

#include <chrono>

#include "lib/base/cpu.h"
#include "lib/fp/portable.h"
#include "lib/fp_avx/backends.h"
#include "lib/fp_ifma/backends.h"
#include "lib/fp_neon/backends.h"
#include "research/sike/primes.h"

#ifdef __aarch64__
#include "research/sike/karatsuba.h"
#endif

namespace csidh::sike {
namespace {

template <auto kBackend>
const fp::Arithmetic* vectors(std::size_t lanes, const Parameters& parameters) {
  return &kBackend(lanes, parameters.index);
}

template <auto kBackend>
const fp::Arithmetic* words(std::size_t /*lanes*/, const Parameters& parameters) {
  return &kBackend(parameters.index);
}

std::vector<Backend> all_backends() {
  Backend ifma{"ifma", "AVX-512 IFMA"}, avx512f{"avx512f", "AVX-512F"}, avx2{"avx2", "AVX2"}, neon{"neon", "NEON"};
  const Backend plain{"plain", "", true, words<fp::plain_words<Primes>>};
  const Backend emulated{"emulated", "", true, vectors<fp::emulated_ifma<Primes>>, vectors<fp::emulated_ifma<Primes>>,
                         true};
  Backend portable{"portable", "", true, plain.single}, mixed{"mixed", "AArch64"};
#if defined(__x86_64__)
  const CpuFeatures cpu = cpu_features();
  ifma = {ifma.name, ifma.needs, cpu.ifma, vectors<fp::ifma<Primes>>, vectors<fp::ifma<Primes>>};
  avx2 = {avx2.name, avx2.needs, cpu.avx2, vectors<fp::avx2<Primes>>, vectors<fp::avx2<Primes>>};
  avx512f = {avx512f.name, avx512f.needs, cpu.avx512f && cpu.avx2, avx2.single, vectors<fp::avx512f<Primes>>};
  if (cpu.mulx_adx) portable.single = words<fp::mulx_words<Primes>>;
#elif defined(__aarch64__)
  neon = {neon.name, neon.needs, true, vectors<fp::neon<Primes>>, vectors<fp::neon<Primes>>};
  portable.single = words<fp::armv8_words<Primes>>;
  mixed = {mixed.name, mixed.needs, true, [](std::size_t /*lanes*/, const Parameters& parameters) {
             return karatsuba_arithmetic(parameters.bits, Units::mixed);
           }};
#endif
  return {ifma, avx512f, avx2, neon, portable, mixed, plain, emulated};
}

}  // namespace

Clock Backend::clock() const {
  if (counts_instructions) return [] { return static_cast<double>(fp::emulated_instructions); };
  return [] {
    static const auto kStart = std::chrono::steady_clock::now();
    return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - kStart).count();
  };
}

std::span<const Backend> backends() {
  static const std::vector<Backend> kBackends = all_backends();
  return kBackends;
}

}  // namespace csidh::sike
