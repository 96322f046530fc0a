// The backends that work on one lane in 64-bit words. `prime` is a place in the list `Primes`.
#pragma once

#include "lib/fp/arithmetic.h"

namespace csidh::fp {

/// Plain C++, for every 64-bit processor.
template <class Primes>
const Arithmetic& plain_words(std::size_t prime);

/// x86-64 with MULX and ADX.
template <class Primes>
const Arithmetic& mulx_words(std::size_t prime);

/// AArch64.
template <class Primes>
const Arithmetic& armv8_words(std::size_t prime);

}  // namespace csidh::fp
