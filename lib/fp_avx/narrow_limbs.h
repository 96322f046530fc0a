// Limbs for a 32-bit multiplier, whose whole product goes into one column.
#pragma once

#include "lib/fp/sliced.h"

namespace csidh::fp {

/// `Instructions` supplies `Vector`, `multiply(a, b)` of the low 32 bits, `pin(vector)` and perhaps `join`.
template <class Instructions>
struct NarrowLimbs {
  using Vector = typename Instructions::Vector;
  static constexpr unsigned kOperandBits = 32;
  static constexpr bool kKaratsuba = true;

  /// Radix 2^29 is the largest whose columns hold a product of up to 63 limbs. Longer numbers need a smaller one.
  static constexpr LimbLayout layout(std::size_t prime_bits) {
    const std::size_t blocks = 2 * ((prime_bits + 511) / 512);
    return prime_bits <= 1024 ? LimbLayout{29, 9, 9 * blocks} : LimbLayout{26, 10, 10 * blocks};
  }

  static constexpr std::size_t column_capacity(unsigned radix_bits) { return std::size_t{1} << (64 - 2 * radix_bits); }

  [[gnu::always_inline]] static Vector join(auto low, auto high) { return Instructions::join(low, high); }

  [[gnu::always_inline]] static Vector multiply_low(Vector a, Vector b) {
    Vector product = Instructions::multiply(a, b);
    spread_taint(product);
    return product;
  }

  [[gnu::always_inline]] static void multiply_add(Vector& column, Vector& /*next_column*/, Vector a, Vector b) {
    column += multiply_low(a, b);
    Instructions::pin(column);  // Or the compiler reorders the sums, and spills every product.
  }

  [[gnu::always_inline]] static Vector cancel(Vector column, Vector a, Vector b, unsigned radix_bits) {
    return (column + multiply_low(a, b)) >> radix_bits;
  }
};

}  // namespace csidh::fp
