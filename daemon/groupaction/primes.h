// The fields that we serve. Each is one table, from which all its sizes and constants follow.
#pragma once

#include <string_view>

#include "lib/fp/prime.h"

namespace csidh {

/// The first odd primes but for `left_out`, and then `last`.
template <std::size_t kCount>
constexpr std::array<std::uint16_t, kCount> odd_primes(std::uint16_t last, std::uint16_t left_out = 0) {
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

// A table has the f and the ℓ of p = 2^f·∏ℓ − 1, a name, and what `csidh_oracle.py self-test SUITE` prints. A field in
// which that test would take seconds has no answer, and gets a shorter test.

struct P512 : fp::Prime<2, odd_primes<74>(587)> {
  static constexpr std::string_view kName = "p512", kSelfTest = "2276c511dc700fe8b7d2be2cc03ece9d";
};
struct P1024 : fp::Prime<2, odd_primes<130>(983)> {
  static constexpr std::string_view kName = "p1024", kSelfTest = "7d7adfba32261af0ac633311784b743c";
};
struct P2048 : fp::Prime<2, odd_primes<231>(3413, 5)> {
  static constexpr std::string_view kName = "p2048", kSelfTest = "471c4fcb7d706e7cc0d98cc998470904";
};
struct P4096 : fp::Prime<1728, odd_primes<262>(1699, 347)> {
  static constexpr std::string_view kName = "p4096", kSelfTest{};
};

struct ServedPrimes : fp::PrimeList<P512, P1024, P2048, P4096> {};

}  // namespace csidh
