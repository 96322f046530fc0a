// Long multiplication and Montgomery reduction on vectors of limbs, in blocks that fit the registers.
#pragma once

#include <cstddef>

#include "lib/fp/vector.h"

namespace csidh::fp {

/// A product is kept as *columns*: sums of limb products that have not been carried yet.
///
/// `Target` supplies `Vector`, and
/// - `multiply_add(column, next_column, a, b)`, which adds a·b to the one column, or splits it over both;
/// - `multiply_low(a, b)`, which is right in the bits of one limb;
/// - `cancel(column, a, b, radix_bits)`, which gives (column + a·b)/radix, where that is whole;
/// - `kKaratsuba`: whether the multiplier has room for sums of limbs.
///
/// The lowest `kZeros` limbs of p + 1 are zero.
template <class Target, std::size_t kLimbs, std::size_t kBlock, unsigned kRadixBits, std::size_t kZeros>
class Columns {
  using Vector = typename Target::Vector;
  static constexpr std::uint64_t kLimbMask = (std::uint64_t{1} << kRadixBits) - 1;
  static_assert(kLimbs % kBlock == 0);

 public:
  static constexpr std::size_t kCount = 2 * kLimbs;

  /// t = a·b.
  [[gnu::always_inline]] static void multiply(Vector* t, const Vector* a, const Vector* b) {
    if constexpr (Target::kKaratsuba) {
      karatsuba<kLimbs, false>(t, a, b);
    } else {
      // The blocks on the diagonal cover all columns, so nothing needs clearing.
      for (std::size_t i = 0; i < kLimbs; i += kBlock) run<multiply_block<false>>(t + 2 * i, a + i, b + i);
      for (std::size_t i = 0; i < kLimbs; i += kBlock) {
        for (std::size_t j = 0; j < kLimbs; j += kBlock) {
          if (i != j) run<multiply_block<true>>(t + i + j, a + i, b + j);
        }
      }
    }
  }

  /// t += a·b.
  [[gnu::always_inline]] static void multiply_add(Vector* t, const Vector* a, const Vector* b) {
    if constexpr (Target::kKaratsuba) {
      Vector product[kCount];
      multiply(product, a, b);
#pragma GCC unroll 12
      for (std::size_t i = 0; i < kCount; ++i) t[i] += product[i];
    } else {
      for (std::size_t i = 0; i < kLimbs; i += kBlock) {
        for (std::size_t j = 0; j < kLimbs; j += kBlock) run<multiply_block<true>>(t + i + j, a + i, b + j);
      }
    }
  }

  /// t = a².
  [[gnu::always_inline]] static void square(Vector* t, const Vector* a) {
    if constexpr (Target::kKaratsuba) {
      karatsuba<kLimbs, true>(t, a, a);
    } else {
      clear(t);
      for (std::size_t i = 0; i < kLimbs; i += kBlock) {
        for (std::size_t j = 0; j < i; j += kBlock) run<multiply_block<true>>(t + i + j, a + i, a + j);
      }
      for (std::size_t i = 0; i < kLimbs; i += kBlock) run<square_block<true>>(t + 2 * i, a + i);
    }
  }

  /// Leaves the same number in `out`, with all limbs but the last below the radix.
  template <std::size_t kSize>
  [[gnu::always_inline]] static void carry(Vector* out, const Vector* t) {
    Vector column = t[0];
#pragma GCC unroll 20
    for (std::size_t i = 1; i < kSize; ++i) {
      out[i - 1] = column & kLimbMask;
      column = t[i] + (column >> kRadixBits);
    }
    out[kSize - 1] = column;
  }

  struct Modulus {
    const Vector* p;                ///< Or p + 1, if that has limbs of zero.
    const Vector* radix_inverse;    ///< Modulo p.
    const Vector* negated_inverse;  ///< Of p, modulo the radix.
  };

  /// Montgomery's reduction: out = (t + quotient·p)/R for a quotient below R. Folding adds under 2p·R/radix to t, so
  /// out < t/R + p·(1 + 2/radix). Destroys t.
  [[gnu::always_inline]] static void reduce(Vector* out, Vector* t, const Modulus& modulus) {
    if constexpr (kFolded > 0) fold(t, modulus.radix_inverse);
    if constexpr (Target::kKaratsuba && kLimbs >= 8 * kBlock) {
      for (std::size_t i = 0; i < kLimbs; i += kLimbs / 2) reduce_half(t + i, modulus);
    } else {
      for (std::size_t i = 0; i < kLimbs; i += kBlock) {
        Vector quotient[kBlock];
        cancel_block<kLimbs>(t + i, quotient, modulus);
      }
    }
    carry<kLimbs>(out, t + kLimbs);
  }

 private:
  /// Limbs that many products use. A multiplier can outrun the loads, so they stay in registers where there are 32.
  class Block {
   public:
    [[gnu::always_inline]] explicit Block(const Vector* limbs) : in_memory_(limbs) {
#pragma GCC unroll 10
      for (std::size_t i = 0; i < kBlock; ++i) held_[i] = limbs[i];
    }
    [[gnu::always_inline]] Vector operator[](std::size_t i) const {
      return sizeof(Vector) == 64 ? held_[i] : in_memory_[i];
    }

   private:
    const Vector* in_memory_;
    Vector held_[kBlock];
  };

  /// A lone block is inlined, so that its columns stay in registers. Several would overflow the instruction cache.
  template <auto kKernel, class... Pointers>
  [[gnu::always_inline]] static void run(Pointers... operands) {
    if constexpr (kLimbs == kBlock) {
      kKernel(operands...);
    } else {
      call<kKernel>(operands...);
    }
  }

  template <auto kKernel, class... Pointers>
  [[gnu::noinline]] static void call(Pointers... operands) {
    kKernel(operands...);
  }

  [[gnu::always_inline]] static void clear(Vector* t) {
#pragma GCC unroll 80
    for (std::size_t i = 0; i < kCount; ++i) t[i] = Vector{};
  }

  /// t = a·b, or t += a·b, where b's limbs below `kFirst` are zero.
  template <bool kAdd, std::size_t kFirst = 0>
  [[gnu::always_inline]] static void multiply_block(Vector* t, const Vector* a, const Vector* b) {
    const Block factor(b);
    Vector window[2 * kBlock];
#pragma GCC unroll 10
    for (std::size_t i = 0; i < kBlock; ++i) window[i] = kAdd ? t[i] : Vector{};
#pragma GCC unroll 10
    for (std::size_t i = 0; i < kBlock; ++i) {
      window[kBlock + i] = kAdd ? t[kBlock + i] : Vector{};
      add_row<kFirst>(window + i, a[i], factor);
      t[i] = window[i];
    }
#pragma GCC unroll 10
    for (std::size_t i = kBlock; i < 2 * kBlock; ++i) t[i] = window[i];
  }

  /// t = a², or t = 2t + a². Each product of two different limbs is computed once, and doubled.
  template <bool kAdd>
  [[gnu::always_inline]] static void square_block(Vector* t, const Vector* limbs) {
    const Block a(limbs);
    Vector window[2 * kBlock];
#pragma GCC unroll 20
    for (std::size_t i = 0; i < 2 * kBlock; ++i) window[i] = kAdd ? t[i] : Vector{};
#pragma GCC unroll 10
    for (std::size_t i = 0; i < kBlock; ++i) {
      const Vector limb = a[i];
#pragma GCC unroll 10
      for (std::size_t j = i + 1; j < kBlock; ++j) Target::multiply_add(window[i + j], window[i + j + 1], limb, a[j]);
      Vector even = window[2 * i] + window[2 * i];
      Vector odd = window[2 * i + 1] + window[2 * i + 1];
      Target::multiply_add(even, odd, limb, limb);
      t[2 * i] = even;
      t[2 * i + 1] = odd;
    }
  }

  /// A lone block has too little other work to hide the wait for each quotient digit. So its lowest limbs are instead
  /// put back as multiples of 1/radix mod p. That leaves a longer number, which the last two digits make up for:
  /// limb i adds less than p·radix^(i + 2), and i is at most kLimbs − 3.
  static constexpr std::size_t kFolded =
      kLimbs == kBlock && kZeros == 0 && kRadixBits == Target::kOperandBits ? kLimbs - 2 : 0;

  [[gnu::always_inline]] static void fold(Vector* t, const Vector* limbs) {
    const Block radix_inverse(limbs);
#pragma GCC unroll 10
    for (std::size_t i = 0; i < kFolded; ++i) {
      add_row(t + i + 1, t[i], radix_inverse);
      t[i + 1] += t[i] >> kRadixBits;
    }
  }

  /// Finds a block of the quotient, and adds its product with p's limbs below `kEnd`.
  template <std::size_t kEnd>
  [[gnu::always_inline]] static void cancel_block(Vector* t, Vector* quotient, const Modulus& modulus) {
    const Vector* p = modulus.p;
    run<reduce_block>(t, quotient, p, modulus.negated_inverse);
    // The block in which p + 1's zeros end is a short one.
    constexpr std::size_t kShort = kZeros / kBlock * kBlock;
    if constexpr (kShort > 0 && kShort < kEnd)
      run<multiply_block<true, kZeros % kBlock>>(t + kShort, quotient, p + kShort);
    for (std::size_t j = kShort + kBlock; j < kEnd; j += kBlock) run<multiply_block<true>>(t + j, quotient, p + j);
  }

  /// Half of the quotient depends on p's lower half alone. So its product with the upper half can wait for Karatsuba.
  [[gnu::noinline]] static void reduce_half(Vector* t, const Modulus& modulus) {
    constexpr std::size_t kHalf = kLimbs / 2;
    Vector quotient[kHalf], product[kLimbs];
    for (std::size_t i = 0; i < kHalf; i += kBlock) cancel_block<kHalf>(t + i, quotient + i, modulus);
    karatsuba<kHalf, false>(product, quotient, modulus.p + kHalf);
#pragma GCC unroll 10
    for (std::size_t i = 0; i < kLimbs; ++i) t[kHalf + i] += product[i];
  }

  /// Finds the block of the quotient that cancels t's lowest block, and adds its product with p's lowest block.
  [[gnu::always_inline]] static void reduce_block(Vector* t, Vector* quotient, const Vector* limbs,
                                                  const Vector* negated_inverse) {
    const Block p(limbs);
    Vector window[2 * kBlock];
#pragma GCC unroll 10
    for (std::size_t i = kFolded; i < kFolded + kBlock; ++i) window[i] = t[i];
#pragma GCC unroll 10
    for (std::size_t i = kFolded; i < kBlock; ++i) {
      window[kBlock + i] = t[kBlock + i];
      if constexpr (kZeros > 0) {
        // −1/p ≡ 1, so the digit is the column's own. Adding digit·(p + 1) and dropping the digit adds digit·p.
        quotient[i] = window[i] & kLimbMask;
        window[i + 1] += window[i] >> kRadixBits;
        add_row<kZeros>(window + i, quotient[i], p);
      } else {
        Vector digit = Target::multiply_low(window[i], *negated_inverse);
        if constexpr (kRadixBits < Target::kOperandBits) digit &= kLimbMask;
        quotient[i] = digit;
        // The next digit waits for this column alone, so its two products run side by side.
        const Vector carry = Target::cancel(window[i], digit, p[0], kRadixBits);
        add_row<1>(window + i, digit, p);
        window[i + 1] += carry;
      }
    }
#pragma GCC unroll 10
    for (std::size_t i = kBlock; i < 2 * kBlock; ++i) t[i] = window[i];
  }

  template <std::size_t kFirst = 0>
  [[gnu::always_inline]] static void add_row(Vector* window, Vector limb, const Block& b) {
#pragma GCC unroll 10
    for (std::size_t j = kFirst; j < kBlock; ++j) Target::multiply_add(window[j], window[j + 1], limb, b[j]);
  }

  /// Karatsuba's a₀b₁ + a₁b₀ = (a₀ + a₁)(b₀ + b₁) − a₀b₀ − a₁b₁. The middle product's columns may wrap around 2^64.
  /// That cancels, since the true columns fit. Inlined, its temporaries would take the stack twice over.
  template <std::size_t kSize, bool kSquare>
  [[gnu::noinline]] static void karatsuba(Vector* t, const Vector* a, const Vector* b) {
    if constexpr (kSize == kBlock && kSquare) {
      run<square_block<false>>(t, a);
    } else if constexpr (kSize == kBlock) {
      run<multiply_block<false>>(t, a, b);
    } else {
      static_assert(kSize % (2 * kBlock) == 0);
      static_assert(kLimbs / kBlock <= 1U << (Target::kOperandBits - kRadixBits), "each level takes one spare bit");
      constexpr std::size_t kHalf = kSize / 2;
      Vector a_sum[kHalf], b_sum[kHalf], middle[kSize];
#pragma GCC unroll 10
      for (std::size_t i = 0; i < kHalf; ++i) {
        a_sum[i] = a[i] + a[kHalf + i];
        if constexpr (!kSquare) b_sum[i] = b[i] + b[kHalf + i];
      }
      karatsuba<kHalf, kSquare>(t, a, b);
      karatsuba<kHalf, kSquare>(t + kSize, a + kHalf, b + kHalf);
      karatsuba<kHalf, kSquare>(middle, a_sum, kSquare ? a_sum : b_sum);
#pragma GCC unroll 10
      for (std::size_t i = 0; i < kHalf; ++i) {
        const Vector shared = t[kHalf + i] - t[kSize + i];
        t[kHalf + i] = middle[i] - t[i] + shared;
        t[kSize + i] = middle[kHalf + i] - t[kSize + kHalf + i] - shared;
      }
    }
  }
};

}  // namespace csidh::fp
