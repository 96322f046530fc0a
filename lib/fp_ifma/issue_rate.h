// What it takes to say how busy the arithmetic keeps the IFMA units.
#pragma once

#include "lib/fp/arithmetic.h"

namespace csidh::fp {

/// The IFMA instructions that `arithmetic` spends on a list. It must be one of the IFMA backend's, real or emulated.
std::size_t ifma_instructions(const Arithmetic& arithmetic, std::size_t prime_bits, std::size_t power_of_two,
                              std::span<const Product> products);
std::size_t ifma_instructions(const Arithmetic& arithmetic, std::size_t prime_bits, std::size_t power_of_two,
                              std::span<const SumOfProducts> sums);

/// Issues IFMA instructions that never wait for each other or for memory, and gives how many. Needs IFMA.
std::size_t issue_ifma_burst();

}  // namespace csidh::fp
