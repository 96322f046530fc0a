// Makes the fields and the backends of a list of tables such as those of primes.h.
#pragma once

#include "daemon/groupaction/backend.h"
#include "daemon/groupaction/small_prime.h"
#include "lib/base/cpu.h"
#include "lib/base/made_once.h"
#include "lib/fp/portable.h"
#include "lib/fp/prime.h"
#include "lib/fp_avx/backends.h"
#include "lib/fp_ifma/backends.h"
#include "lib/fp_neon/backends.h"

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
  static constinit MadeOnce<std::vector<SmallPrime>> primes;
  return primes.get([] { return with_shortest_chains(P::kFactors); });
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

/// `arithmetic` takes the lanes and a Field's index. `singles` are those of 2, 4 and 8 lanes.
inline std::vector<Backend::Width> widths_from(auto* arithmetic, const std::array<double, 3>& singles) {
  std::vector<Backend::Width> widths;
  for (const double each : singles) {
    const std::size_t lanes = std::size_t{2} << widths.size();
    widths.push_back({lanes, std::bind_front(arithmetic, lanes), each});
  }
  return widths;
}

/// From the fastest down.
template <class Primes>
std::vector<Backend> backends_of() {
  Backend ifma{"ifma", "AVX-512 IFMA"}, avx512f{"avx512f", "AVX-512F"}, avx2{"avx2", "AVX2"}, neon{"neon", "NEON"};
  Backend portable{"portable", "", true, fp::plain_words<Primes>};
  [[maybe_unused]] const auto provide = [](Backend& backend, bool supported, auto* single, auto* batched,
                                           const std::array<double, 3>& singles) {
    backend = {backend.name, backend.needs, supported, std::bind_front(single, 1), widths_from(batched, singles)};
  };
#if defined(__x86_64__)
  const CpuFeatures cpu = cpu_features();
  provide(ifma, cpu.ifma, fp::ifma<Primes>, fp::ifma<Primes>, {1.7, 2.5, 4.4});
  provide(avx512f, cpu.avx512f && cpu.avx2, fp::avx2<Primes>, fp::avx512f<Primes>, {1.4, 2.0, 3.6});
  provide(avx2, cpu.avx2, fp::avx2<Primes>, fp::avx2<Primes>, {1.6, 2.8, 5.4});
  if (cpu.mulx_adx) portable.single = fp::mulx_words<Primes>;
#elif defined(__aarch64__)
  provide(neon, true, fp::neon<Primes>, fp::neon<Primes>, {1.8, 3.7, 7.5});
  portable.single = fp::armv8_words<Primes>;
#endif
  return {ifma, avx512f, avx2, neon, portable};
}

}  // namespace csidh::groupaction
