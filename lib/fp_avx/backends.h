// Batched arithmetic for processors whose vectors multiply only 32 by 32 bits.
#pragma once

#include "lib/fp/arithmetic.h"

namespace csidh::fp {

const Arithmetic& avx512f_4_lanes(std::size_t prime);
const Arithmetic& avx512f_8_lanes(std::size_t prime);

const Arithmetic& avx2_4_lanes(std::size_t prime);
const Arithmetic& avx2_8_lanes(std::size_t prime);

}  // namespace csidh::fp
