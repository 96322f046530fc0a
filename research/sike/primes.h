// SIKE's primes, for lib/fp's templates.
#pragma once

#include "lib/fp/prime.h"

namespace csidh::sike {

template <std::size_t kCount>
inline constexpr auto kThrees = [] {
  std::array<std::uint16_t, kCount> threes{};
  threes.fill(3);
  return threes;
}();

struct P434 : fp::Prime<216, kThrees<137>> {};
struct P503 : fp::Prime<250, kThrees<159>> {};
struct P610 : fp::Prime<305, kThrees<192>> {};
struct P751 : fp::Prime<372, kThrees<239>> {};
/// Round 3 has no parameters for it, so only the AArch64 multipliers use it.
struct P964 : fp::Prime<486, kThrees<301>> {};

struct Primes : fp::PrimeList<P434, P503, P610, P751> {};

}  // namespace csidh::sike
