// Arithmetic on the NEON vectors that every AArch64 processor has.
#pragma once

#include "lib/fp/arithmetic.h"

namespace csidh::fp {

/// `lanes` is 1, 2, 4 or 8, and `prime` is a place in the list `Primes`.
template <class Primes>
const Arithmetic& neon(std::size_t lanes, std::size_t prime);

}  // namespace csidh::fp
