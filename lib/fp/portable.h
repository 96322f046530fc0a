// The backends that work on one lane in 64-bit words.
#pragma once

#include "lib/fp/arithmetic.h"

namespace csidh::fp {

/// Plain C++, for every 64-bit processor.
const Arithmetic& plain_words(std::size_t prime);

/// x86-64 with MULX and ADX.
const Arithmetic& mulx_words(std::size_t prime);

/// AArch64.
const Arithmetic& armv8_words(std::size_t prime);

}  // namespace csidh::fp
