// Montgomery multiplication of two or four pairs of numbers at once, each spread over several lanes.
#pragma once

#include <algorithm>
#include <utility>

#include "lib/fp/prime.h"
#include "lib/fp/vector.h"

namespace csidh::fp {

/// Four bits short of the multiplier's. So additions need no carries at all, and a product needs one carry step that
/// all limbs take together.
inline constexpr unsigned kSpreadRadixBits = 48;

/// So many that R > 2^16·p.
constexpr std::size_t spread_limbs(std::size_t prime_bits) { return divide_up(prime_bits + 16, kSpreadRadixBits); }

/// Room for one more limb, which a limb times p needs.
constexpr std::size_t spread_places(std::size_t limbs) { return 4 * (limbs / 4 + 1); }

template <class P>
struct SpreadLimbs {
  static constexpr unsigned kRadixBits = kSpreadRadixBits;
  static constexpr std::uint64_t kMask = (std::uint64_t{1} << kRadixBits) - 1;
  static constexpr std::size_t kCount = spread_limbs(P::kBits);
  static constexpr std::size_t kPlaces = spread_places(kCount);
};

/// A number takes `kSpread` neighbouring lanes of kRows vectors. Limb i lies in its lane i / kRows of vector i % kRows.
template <class Ifma, class P, std::size_t kSpread>
class Spread {
  using Limbs = SpreadLimbs<P>;
  static constexpr unsigned kOperandBits = 52;
  static constexpr unsigned kSpareBits = kOperandBits - Limbs::kRadixBits;

 public:
  static constexpr std::size_t kRows = Limbs::kPlaces / kSpread;

  /// Long sums. high[i] holds upper halves of products: shifted by kSpareBits, they belong in low[i + 1].
  struct Sum {
    Vector8 low[kRows]{}, high[kRows]{};

    /// `a` stays in registers from row to row, if there is room beside the sums.
    [[gnu::always_inline]] void add(const Vector8* a, Vector8 limb) {
      if constexpr (kRows > 6) return add_from_memory(a, limb);
#pragma GCC unroll 22
      for (std::size_t i = 0; i < kRows; ++i) add_at(i, a[i], limb);
    }

    /// Volatile, so that each vector is read just once for both halves: loads can be slower than products.
    [[gnu::always_inline]] void add_from_memory(const volatile Vector8* a, Vector8 limb) {
#pragma GCC unroll 22
      for (std::size_t i = 0; i < kRows; ++i) add_at(i, a[i], limb);
    }

    [[gnu::always_inline]] void add_at(std::size_t i, Vector8 a, Vector8 limb) {
      Ifma::add_low(low[i], limb, a);
      Ifma::add_high(high[i], limb, a);
    }
  };

  /// Each number's limb, in all of its lanes.
  [[gnu::always_inline]] static Vector8 broadcast(const Vector8* rows, std::size_t limb) {
    return Ifma::permute(rows[limb % kRows], Vector8{0, 1, 2, 3, 4, 5, 6, 7} / kSpread * kSpread + limb / kRows);
  }

  /// Adds up `add_row(sum, limb)` for each limb, dividing by the radix after each.
  ///
  /// Montgomery's quotient digit would put a second multiplication on the critical path of every row. So a remainder
  /// r is put back as r·2^−48 mod p instead, and only the last row, which must shrink the result, takes a quotient.
  /// The result is below 3p: the products give under kMaxProductWeight·(4.5p)²/R < p/25, the last remainder and the
  /// quotient under p each, and all earlier remainders under 2^−43·p.
  [[gnu::always_inline]] static void multiply(Vector8* out, const auto& add_row) {
    // A long number carries every kRows rows, but its high halves wait for up to as many again.
    static_assert(std::min(Limbs::kCount + 1, 2 * kRows + 3) <= kRowsPerCarry, "the columns must not overflow");
    Sum sum;
    add_row(sum, 0);
    // A remainder of all the multiplier's bits needs no mask. But the last one adds to the result's size.
    const auto fold = [&](std::size_t limb, unsigned remainder_bits) __attribute__((always_inline)) {
      Vector8 remainder = broadcast(sum.low, 0);
      if (remainder_bits < kOperandBits) remainder &= Limbs::kMask;
      const Vector8 carry = shift_down(sum, remainder_bits);
      add_row(sum, limb);
      sum.add(constant(kRadixInverse), remainder);
      sum.low[0] += carry;
    };
    // Short numbers are unrolled whole. Longer ones by kRows, after which each sum is back in its own register.
    constexpr std::size_t kUnrolled = Limbs::kCount <= 12 ? Limbs::kCount - 2 : kRows;
    std::size_t limb = 1;
    for (std::size_t pass = 0; pass < (Limbs::kCount - 2) / kUnrolled; ++pass) {
#pragma GCC unroll 22
      for (std::size_t i = 0; i < kUnrolled; ++i) fold(limb++, kOperandBits);
      if constexpr (Limbs::kCount + 1 > kRowsPerCarry) carry_once(sum.low, sum.low);
    }
    for (; limb + 1 < Limbs::kCount; ++limb) fold(limb, kOperandBits);
    fold(Limbs::kCount - 1, Limbs::kRadixBits);

    Vector8 quotient{};
    Ifma::add_low(quotient, broadcast(sum.low, 0), Vector8{} + kNegatedInverse);
    sum.add(constant(kP), quotient & Limbs::kMask);
    const Vector8 last_carry = shift_down(sum, Limbs::kRadixBits);
    sum.low[0] += last_carry;

#pragma GCC unroll 22
    for (std::size_t i = 1; i < kRows; ++i) sum.low[i] += sum.high[i - 1] << kSpareBits;
    carry_once(out, sum.low);
  }

 private:
  /// A column holds 4,096 units of 2^52. A row adds to it one for each term's low half, a quarter for each unit of
  /// weight in the high halves (2^49·2^49/2^48), two for the remainder's product, and one for carries.
  static constexpr std::size_t kRowsPerCarry = 4096 / (kMaxTerms + kMaxProductWeight / 4 + 3);

  /// All limbs pass on their top 16 bits together, which leaves them below 2^48 + 2^16.
  [[gnu::always_inline]] static void carry_once(Vector8* out, const Vector8* columns) {
    Vector8 carry = from_neighbour<-1>(columns[kRows - 1] >> Limbs::kRadixBits);
#pragma GCC unroll 22
    for (std::size_t i = 0; i < kRows; ++i) {
      const Vector8 column = columns[i];
      out[i] = (column & Limbs::kMask) + carry;
      carry = column >> Limbs::kRadixBits;
    }
  }

  static constexpr Number<8 * kRows> in_every_place(const Number<Limbs::kPlaces>& limbs) {
    Number<8 * kRows> rows{};
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i] = limbs[i % kSpread * kRows + i / 8];
    return rows;
  }

  static constexpr std::uint64_t kNegatedInverse = P::kNegatedInverse & Limbs::kMask;
  alignas(kElementAlignment) static constexpr auto kP = in_every_place(to_limbs<Limbs::kPlaces>(P::kValue,
                                                                                                Limbs::kRadixBits));
  alignas(kElementAlignment) static constexpr auto kRadixInverse =
      in_every_place(P::template radix_inverse<Limbs::kPlaces>(Limbs::kRadixBits));

  static const Vector8* constant(const auto& table) { return opaque(reinterpret_cast<const Vector8*>(table.data())); }

  /// Each lane takes the value `kOffset` lanes further on, or zero beyond its own number.
  template <int kOffset>
  [[gnu::always_inline]] static Vector8 from_neighbour(Vector8 row) {
    return [&]<std::size_t... kLane>(std::index_sequence<kLane...>) __attribute__((always_inline)) {
      return __builtin_shufflevector(row, Vector8{}, (kLane % kSpread + kOffset < kSpread ? kLane + kOffset : 8)...);
    }(std::make_index_sequence<8>());
  }

  /// Forgets the lowest `bits` and divides by the radix. Gives a carry for low[0], which is best added last.
  [[gnu::always_inline]] static Vector8 shift_down(Sum& sum, unsigned bits) {
    const Vector8 leaving = sum.low[0];
    const Vector8 rest = Ifma::shift_lanes(0xff / ((1 << kSpread) - 1), leaving, bits);
    const Vector8 carry =
        bits == kOperandBits ? (sum.high[0] + rest) << kSpareBits : (sum.high[0] << kSpareBits) + rest;
#pragma GCC unroll 22
    for (std::size_t i = 1; i < kRows; ++i) {
      sum.low[i - 1] = sum.low[i];
      sum.high[i - 1] = sum.high[i];
    }
    sum.low[kRows - 1] = from_neighbour<1>(leaving);
    sum.high[kRows - 1] = Vector8{};
    return carry;
  }
};

}  // namespace csidh::fp
