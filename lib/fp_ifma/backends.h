// Arithmetic on AVX-512 IFMA, and its twin in plain C++, which lets any processor test the same code.
#pragma once

#include "lib/fp/arithmetic.h"

namespace csidh::fp {

const Arithmetic& ifma_single(std::size_t prime);
const Arithmetic& ifma_2_lanes(std::size_t prime);
const Arithmetic& ifma_4_lanes(std::size_t prime);
const Arithmetic& ifma_8_lanes(std::size_t prime);

const Arithmetic& twin_single(std::size_t prime);
const Arithmetic& twin_2_lanes(std::size_t prime);
const Arithmetic& twin_4_lanes(std::size_t prime);
const Arithmetic& twin_8_lanes(std::size_t prime);

/// How many IFMA instructions the twin has stood in for, on this thread.
std::size_t twin_instructions();

}  // namespace csidh::fp
