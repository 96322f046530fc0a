// Whether a number is a square modulo a prime, in constant time, at a small part of the cost of Euler's criterion.
#pragma once

#include <cstdint>
#include <span>

#include "lib/base/mask.h"

namespace csidh::fp {

/// Needs an odd prime, and `value` below it in as many words. The answer for zero means nothing.
/// It leaves what it knew of `value` on the stack.
Mask is_square(std::span<const std::uint64_t> value, std::span<const std::uint64_t> prime);

}  // namespace csidh::fp
