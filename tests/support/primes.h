// A field that only tests have, to show that a table is all that a field needs.
#pragma once

#include "daemon/groupaction/primes.h"

namespace csidh::test {

/// Its limbs, its empty top words and its large power of two are unlike those of any field that is served.
struct P760 : fp::Prime<611, odd_primes<28>(337)> {
  static constexpr std::string_view kName = "p760", kSelfTest = "4c3aacd205a1225607a09eec17bbc812";
  static constexpr std::uint8_t kBasePoint = 3;
};

struct TestPrimes : fp::PrimeList<P760> {};

}  // namespace csidh::test
