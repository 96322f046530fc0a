// Makes the fields and the backends of a list of tables such as those of primes.h.
#pragma once

#include "daemon/groupaction/backend.h"
#include "daemon/groupaction/small_prime.h"
#include "lib/base/cpu.h"
#include "lib/fp/portable.h"
#include "lib/fp/prime.h"
#include "lib/fp_avx/backends.h"
#include "lib/fp_ifma/backends.h"

namespace csidh::groupaction {

/// 2^(64·kWords) mod p, by doubling the largest power of two below p.
template <class P>
inline constexpr auto kEncodedOne = [] {
  fp::Number<P::kWords> power{}, smaller{};
  power[(P::kBits - 1) / 64] = std::uint64_t{1} << (P::kBits - 1) % 64;
  for (std::size_t bit = P::kBits - 1; bit < 64 * P::kWords; ++bit) {
    power = fp::times<P::kWords>(power, 2);
    if (fp::subtract_words(smaller.data(), power.data(), P::kValue.data(), P::kWords) == 0) power = smaller;
  }
  return power;
}();

template <class P>
std::span<const SmallPrime> small_primes_of() {
  // Never destroyed: a host may exit while one of its threads computes.
  static const auto& kPrimes = *new auto(with_shortest_chains(P::kFactors));
  return kPrimes;
}

template <class... Each>
constexpr auto fields_of(fp::PrimeList<Each...> /*tables*/, std::size_t first_index = 0) {
  return std::array{Field{.name = Each::kName,
                          .index = first_index++,
                          .bits = Each::kBits,
                          .key_bytes = 8 * Each::kWords,
                          .power_of_two = Each::kPowerOfTwo,
                          .primes = Each::kFactors,
                          .modulus = Each::kValue,
                          .encoded_one = kEncodedOne<Each>,
                          .base_point = Each::kBasePoint,
                          .self_test_answer = Each::kSelfTest,
                          .small_primes = small_primes_of<Each>}...};
}

/// From the fastest down.
template <class Primes>
std::vector<Backend> backends_of() {
#ifdef __x86_64__
  const CpuFeatures cpu = cpu_features();
  const auto words = cpu.mulx_adx ? fp::mulx_words<Primes> : fp::plain_words<Primes>;
  const auto width = [](auto* arithmetic, std::size_t lanes, double singles) {
    return Backend::Width{lanes, std::bind_front(arithmetic, lanes), singles};
  };
  const auto ifma = fp::ifma<Primes>, avx512f = fp::avx512f<Primes>, avx2 = fp::avx2<Primes>;
  return {
      {"ifma",
       "AVX-512 IFMA",
       cpu.ifma,
       std::bind_front(ifma, 1),
       {width(ifma, 2, 1.7), width(ifma, 4, 2.5), width(ifma, 8, 4.4)}},
      {"avx512f", "AVX-512F", cpu.avx512f, words, {width(avx512f, 4, 2.1), width(avx512f, 8, 3.4)}},
      {"avx2", "AVX2", cpu.avx2, words, {width(avx2, 4, 2.4), width(avx2, 8, 4.5)}},
      {"portable", "", true, words},
  };
#else
#ifdef __aarch64__
  const auto words = fp::armv8_words<Primes>;
#else
  const auto words = fp::plain_words<Primes>;
#endif
  return {{"ifma", "AVX-512 IFMA"}, {"avx512f", "AVX-512F"}, {"avx2", "AVX2"}, {"portable", "", true, words}};
#endif
}

}  // namespace csidh::groupaction
