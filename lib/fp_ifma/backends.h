// Arithmetic on AVX-512 IFMA, and the same code with the instructions emulated, which any processor can test.
#pragma once

#include "lib/fp/arithmetic.h"

namespace csidh::fp {

// `lanes` is 1, 2, 4 or 8, and `prime` is a place in the list `Primes`.

template <class Primes>
const Arithmetic& ifma(std::size_t lanes, std::size_t prime);

template <class Primes>
const Arithmetic& emulated_ifma(std::size_t lanes, std::size_t prime);

/// How many IFMA instructions this thread has emulated.
inline thread_local std::size_t emulated_instructions = 0;

}  // namespace csidh::fp
