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

// A table has the f and the ℓ of p = 2^f·∏ℓ − 1, a name, and what `csidh_oracle.py self-test SUITE` and `base-point
// SUITE` print. A field in which that test would take seconds has no answer, and gets a shorter test.

struct P512 : fp::Prime<2, odd_primes<74>(587)> {
  static constexpr std::string_view kName = "p512", kSelfTest = "760abb14cd6f85559ee26d34ef8656bc";
  static constexpr std::uint8_t kBasePoint = 12;
};
struct P1024 : fp::Prime<2, odd_primes<130>(983)> {
  static constexpr std::string_view kName = "p1024", kSelfTest = "a0a453700dbefbabcef5a9dd9a26b6fe";
  static constexpr std::uint8_t kBasePoint = 12;
};
struct P2048 : fp::Prime<2, odd_primes<231>(3413, 5)> {
  static constexpr std::string_view kName = "p2048", kSelfTest = "3a9d6a88a5383563ff8e5541c003c003";
  static constexpr std::uint8_t kBasePoint = 48;
};
struct P4096 : fp::Prime<1728, odd_primes<262>(1699, 347)> {
  static constexpr std::string_view kName = "p4096", kSelfTest{};
  static constexpr std::uint8_t kBasePoint = 2;
};

struct ServedPrimes : fp::PrimeList<P512, P1024, P2048, P4096> {};

}  // namespace csidh
