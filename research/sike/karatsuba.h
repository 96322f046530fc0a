// The multiplier of the paper on SIKE for ARMv8: one step of Karatsuba's method, with the product of the low halves on
// the vector unit (ASIMD) while the integer unit (A64) does the other two. lib/fp supplies the carry chains and the
// reduction.
#pragma once

#include <arm_neon.h>

#include <algorithm>

#include "lib/fp/portable.h"
#include "lib/fp/scalar.h"
#include "lib/fp/vector.h"
#include "research/sike/primes.h"

namespace csidh::sike {

/// `a64` is the paper's baseline, with all three products on the integer unit.
enum class Units { mixed, a64 };

/// A product of two numbers of kWords words on the vector unit, one row of 32 bits at a time.
template <std::size_t kWords>
class VectorProduct {
  static_assert(kWords % 2 == 0);

 public:
  [[gnu::always_inline]] VectorProduct(const std::uint64_t* a, const std::uint64_t* b) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kWords / 2; ++i) {
      const uint32x2_t low = vreinterpret_u32_u64(vld1_u64(a + i)),
                       high = vreinterpret_u32_u64(vld1_u64(a + kWords / 2 + i));
      a_[2 * i] = vzip1_u32(low, high);
      a_[2 * i + 1] = vzip2_u32(low, high);
      b_[i] = vreinterpretq_u32_u64(vld1q_u64(b + 2 * i));
    }
  }

  /// Adds a times this limb of b, and moves down a limb. A column is left with its own high half and the next one's low
  /// half, so the next row's sum is at most (2^32 − 1)² + 2·(2^32 − 1), which just fits.
  [[gnu::always_inline]] void add_row(std::size_t row) {
    const uint64x2_t low_half = vdupq_n_u64(0xffffffff);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kWords; ++i) columns_[i] = vmlal_n_u32(columns_[i], a_[i], b_[row / 4][row % 4]);
    const uint64x2_t lowest = columns_[0] & low_half;
    finished_[row] = static_cast<std::uint32_t>(lowest[0]);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kWords; ++i) {
      const uint64x2_t next = i + 1 < kWords ? columns_[i + 1] & low_half : vextq_u64(lowest, uint64x2_t{}, 1);
      columns_[i] = vsraq_n_u64(next, columns_[i], 32);
      asm volatile("" : "+w"(columns_[i]));  // See multiply_halves.
    }
  }

  /// After all 2·kWords rows. The last columns have 33 bits, and are carried on the integer unit.
  [[gnu::always_inline]] void store(std::uint64_t* out) const {
    __builtin_memcpy(out, finished_, sizeof finished_);
    std::uint64_t carry = 0;
#pragma GCC unroll 8
    for (std::size_t word = 0; word < kWords; ++word) {
      const auto column = [&](std::size_t i) INLINED { return columns_[i % kWords][i / kWords]; };
      const std::uint64_t low = column(2 * word) + carry, high = column(2 * word + 1) + (low >> 32);
      out[kWords + word] = (low & 0xffffffff) | high << 32;
      carry = high >> 32;
    }
  }

 private:
  // The two lanes have limbs i and i + kWords, so a carry crosses between them only once in a row.
  uint32x2_t a_[kWords];
  uint64x2_t columns_[kWords]{};
  uint32x4_t b_[kWords / 2];
  std::uint32_t finished_[2 * kWords];
};

/// The prime P, with this multiplier for fp::ScalarArithmetic.
template <class P, Units kUnits>
class Karatsuba : public P {
  static constexpr std::size_t kHalf = fp::divide_up(P::kBits, 128);
  static_assert(P::kBits < 128 * kHalf, "a₀b₁ + a₁b₀ must fit in two halves");

 public:
  /// a₀b₁ + a₁b₀ = (a₀ + a₁)(b₀ + b₁) − a₀b₀ − a₁b₁. What the sums carry out is added back through masks.
  template <class Target>
  [[gnu::always_inline]] static void multiply_wide(fp::Number<2 * P::kWords>& wide, const std::uint64_t* a,
                                                   const std::uint64_t* b) {
    fp::Number<kHalf> sum_a, sum_b;
    fp::Number<3 * kHalf> middle;
    const Mask carry_a = Mask::from_bit(Target::template add<kHalf>(sum_a.data(), a, a + kHalf, 0));
    const Mask carry_b = Mask::from_bit(Target::template add<kHalf>(sum_b.data(), b, b + kHalf, 0));
    std::uint64_t *low = wide.data(), *high = &wide[2 * kHalf];
    if constexpr (kUnits == Units::mixed) {
      VectorProduct<kHalf> vector(a, b);
      multiply_halves<Target>(high, a + kHalf, b + kHalf, [&](std::size_t row) INLINED { vector.add_row(row); });
      multiply_halves<Target>(middle.data(), sum_a.data(), sum_b.data(),
                              [&](std::size_t row) INLINED { vector.add_row(kHalf + row); });
      vector.store(low);
    } else {
      const auto nothing = [](std::size_t /*row*/) {};
      multiply_halves<Target>(low, a, b, nothing);
      multiply_halves<Target>(high, a + kHalf, b + kHalf, nothing);
      multiply_halves<Target>(middle.data(), sum_a.data(), sum_b.data(), nothing);
    }

#pragma GCC unroll 8
    for (std::size_t i = 0; i < kHalf; ++i) {
      sum_a[i] &= carry_b.word();
      sum_b[i] &= carry_a.word();
      middle[2 * kHalf + i] = 0;
    }
    Target::template add<kHalf>(&middle[kHalf], &middle[kHalf], sum_a.data(), 0);
    Target::template add<kHalf>(&middle[kHalf], &middle[kHalf], sum_b.data(), 0);
    Target::template subtract<2 * kHalf>(middle.data(), middle.data(), low);
    Target::template subtract<2 * kHalf>(middle.data(), middle.data(), high);
    Target::template add<3 * kHalf>(&wide[kHalf], &wide[kHalf], middle.data(), 0);
#pragma GCC unroll 8
    for (std::size_t i = 4 * kHalf; i < wide.size(); ++i) wide[i] = 0;
  }

 private:
  /// On the integer unit, with `beside(row)` after each row. A half takes the top of the window.
  template <class Target>
  [[gnu::always_inline]] static void multiply_halves(std::uint64_t* out, const std::uint64_t* a, const std::uint64_t* b,
                                                     const auto& beside) {
    constexpr std::size_t kFirst = fp::Window().size() - kHalf;
    fp::Window raised{}, window{};
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kHalf; ++i) raised[kFirst + i] = a[i];
#pragma GCC unroll 8
    for (std::size_t row = 0; row < kHalf; ++row) {
      const std::uint64_t lowest = Target::template row<kFirst>(window, raised.data(), b[row], 0);
      if (row >= kFirst) out[row - kFirst] = lowest;
      // Or the compiler puts each unit's rows together, too far apart for the processor to overlap them.
      asm volatile("" : "+r"(window.back()));
      beside(row);
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < window.size(); ++i) out[kHalf - kFirst + i] = window[i];
  }
};

template <Units... kUnits>
using WithKaratsuba = fp::PrimeList<Karatsuba<P503, kUnits>..., Karatsuba<P751, kUnits>..., Karatsuba<P964, kUnits>...>;
struct KaratsubaPrimes : WithKaratsuba<Units::mixed, Units::a64> {};

/// For the prime with so many bits. Null unless it is one of the paper's three.
inline const fp::Arithmetic* karatsuba_arithmetic(std::size_t bits, Units units) {
  constexpr std::array kBits{P503::kBits, P751::kBits, P964::kBits};
  const std::size_t place = std::ranges::find(kBits, bits) - kBits.begin();
  if (place == kBits.size()) return nullptr;
  return &fp::armv8_words<KaratsubaPrimes>(2 * place + static_cast<std::size_t>(units));
}

}  // namespace csidh::sike
