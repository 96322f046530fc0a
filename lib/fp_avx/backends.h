// Arithmetic for x86-64 processors whose vectors multiply only 32 by 32 bits.
#pragma once

#include "lib/fp/arithmetic.h"

namespace csidh::fp {

// `lanes` is 2, 4 or 8, or for AVX2 also 1. `prime` is a place in the list `Primes`.

template <class Primes>
const Arithmetic& avx512f(std::size_t lanes, std::size_t prime);

template <class Primes>
const Arithmetic& avx2(std::size_t lanes, std::size_t prime);

}  // namespace csidh::fp
