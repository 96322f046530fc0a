// The primes p = 4·∏ℓ − 1. A new one is a table here and an entry in `Primes`.
#pragma once

#include <bit>
#include <string_view>

#include "lib/fp/arithmetic.h"
#include "lib/fp/number.h"

namespace csidh::fp {

/// The first odd primes but for `left_out`, and then `last`.
template <std::size_t kCount>
constexpr std::array<std::uint16_t, kCount> small_primes(std::uint16_t last, std::uint16_t left_out = 0) {
  std::array<std::uint16_t, kCount> primes{};
  std::size_t found = 0;
  for (std::uint16_t candidate = 3; found + 1 < kCount; candidate += 2) {
    bool wanted = candidate != left_out;
    for (int divisor = 3; divisor * divisor <= candidate; divisor += 2) wanted = wanted && candidate % divisor != 0;
    if (wanted) primes[found++] = candidate;
  }
  primes.back() = last;
  return primes;
}

/// A prime of `kSize` words, and the constants that follow from its ℓ.
template <std::size_t kSize, auto kEll>
struct Prime {
  static constexpr std::size_t kWords = kSize;
  static constexpr auto kSmallPrimes = kEll;
  static constexpr Number<kWords> kValue = [] {
    Number<kWords> product{4};
    for (const std::uint16_t prime : kEll) product = times<kWords>(product, prime);
    product[0] -= 1;
    return product;
  }();
  static constexpr std::size_t kBits = 64 * kWords - std::countl_zero(kValue.back());
  static constexpr std::uint64_t kNegatedInverse = negated_inverse(kValue[0]);

  /// 2^(64·kWords) mod p: the number 1 as public keys write it.
  static constexpr Number<kWords> kEncodedOne = [] {
    Number<kWords> rest{}, smaller{};
    subtract_words(rest.data(), rest.data(), kValue.data(), kWords);
    while (subtract_words(smaller.data(), rest.data(), kValue.data(), kWords) == 0) rest = smaller;
    return rest;
  }();

  /// 1/radix mod p, in limbs. It is (k·p + 1)/radix, for the k that makes this whole.
  template <std::size_t kLimbs>
  static constexpr Number<kLimbs> radix_inverse(unsigned radix_bits) {
    const std::uint64_t k = kNegatedInverse & ((std::uint64_t{1} << radix_bits) - 1);
    return to_limbs<kLimbs>(times<kWords + 1>(kValue, k, 1), radix_bits, 1);
  }

  static_assert(kBits < 64 * kWords, "2p must fit in the words");
  static_assert(kBits > 64 * kWords - 8, "kEncodedOne is found by repeated subtraction");
};

struct P512 : Prime<8, small_primes<74>(587)> {
  static constexpr std::string_view kName = "p512";
};
struct P1024 : Prime<16, small_primes<130>(983)> {
  static constexpr std::string_view kName = "p1024";
};
struct P2048 : Prime<32, small_primes<231>(3413, 5)> {
  static constexpr std::string_view kName = "p2048";
};

template <class... Each>
struct PrimeList {
  /// Instantiates a backend for every prime, and gives the one at `index`. No code runs before `main`.
  template <template <class, class> class Backend, class Target>
  static const Arithmetic& arithmetic(std::size_t index) {
    static constexpr const Arithmetic* kAll[] = {&kInstance<Backend<Target, Each>>...};
    return *kAll[index];
  }

 private:
  template <class Backend>
  static constexpr Backend kInstance{};
};

using Primes = PrimeList<P512, P1024, P2048>;

}  // namespace csidh::fp
