// 8×1 arithmetic: each vector holds the same limb of several elements, so every lane runs the plain algorithm.
#pragma once

#include "lib/fp/columns.h"
#include "lib/fp/primes.h"

namespace csidh::fp {

/// An element has `limbs` limbs of `radix_bits` bits, multiplied in blocks of `block`.
struct LimbLayout {
  unsigned radix_bits;
  std::size_t block;
  std::size_t limbs;
};

/// An element of weight w is below 2w·p, and its limbs are below the radix. Vectors narrower than eight lanes take
/// the lanes in several slices.
///
/// `Target` supplies what Columns needs, `layout(prime_bits)`, and `column_capacity(radix_bits)`: how many limb
/// products a column can hold.
template <class Target, class P>
class SlicedArithmetic final : public Arithmetic {
  using Vector = typename Target::Vector;
  static constexpr std::size_t kLanes = 8;
  static constexpr std::size_t kWidth = sizeof(Vector) / sizeof(std::uint64_t);
  static constexpr LimbLayout kLayout = Target::layout(P::kBits);
  static constexpr std::size_t kLimbs = kLayout.limbs;
  static constexpr unsigned kRadixBits = kLayout.radix_bits;
  static constexpr std::size_t kVectors = kLimbs * kLanes / kWidth;
  static constexpr std::uint64_t kLimbMask = (std::uint64_t{1} << kRadixBits) - 1;
  using Wide = Columns<Target, kLimbs, kLayout.block, kRadixBits>;

  /// How many long products, a reduction's included, fit in the columns beside what a carry leaves there.
  static constexpr std::size_t kProductsPerCarry = (Target::column_capacity(kRadixBits) - 1) / kLimbs;
  static_assert(kProductsPerCarry >= 1);
  static_assert(kLimbs * kRadixBits % 2 == 0, "R must be a square");
  static_assert(kLimbs * kRadixBits >= P::kBits + std::bit_width(4 * kMaxProductWeight - 1),
                "a product stays below 2p only if R ≥ 4·kMaxProductWeight·p");

  /// Numbers with each limb repeated across a vector.
  struct Constants {
    alignas(kElementAlignment) std::uint64_t p[kLimbs][kWidth];
    std::uint64_t subtraction_bias[kLimbs][kWidth];
    std::uint64_t negated_inverse[kWidth];
    std::uint64_t lane_number[kWidth];
  };
  static constexpr Constants kConstants = [] {
    const auto p = to_limbs<kLimbs>(P::kValue, kRadixBits);
    const auto largest_subtrahend = times<P::kWords + 1>(P::kValue, 2 * kMaxSubtrahendWeight);
    const auto bias = with_loans(to_limbs<kLimbs>(largest_subtrahend, kRadixBits), kRadixBits, 1);
    Constants constants{};
    for (std::size_t lane = 0; lane < kWidth; ++lane) {
      for (std::size_t i = 0; i < kLimbs; ++i) {
        constants.p[i][lane] = p[i];
        constants.subtraction_bias[i][lane] = bias[i];
      }
      constants.negated_inverse[lane] = P::kNegatedInverse & kLimbMask;
      constants.lane_number[lane] = lane;
    }
    return constants;
  }();

 public:
  constexpr SlicedArithmetic() : Arithmetic(kLanes, kLimbs * kLanes) {}

  void load(Element out, std::size_t lane, const std::uint64_t* value) const override {
    for (std::size_t i = 0; i < kLimbs; ++i) limb(out, lane, i) = bits_at(value, P::kWords, i * kRadixBits, kRadixBits);
  }

  void store(std::uint64_t* value, Element a, std::size_t lane) const override {
    auto number = from_limbs<P::kWords>(kLimbs, kRadixBits, [&](std::size_t i) { return limb(a, lane, i); });
    reduce_once(number.data(), P::kValue);
    for (std::size_t i = 0; i < P::kWords; ++i) value[i] = number[i];
  }

  [[nodiscard]] LaneMask is_zero(Element a) const override {
    const Vector* p = constant(kConstants.p);
    LaneMask zero;
    for (std::size_t slice = 0; slice < kVectors; slice += kLimbs) {
      Vector unlike_zero{}, unlike_p{};
      for (std::size_t i = 0; i < kLimbs; ++i) {
        unlike_zero |= vectors(a)[slice + i];
        unlike_p |= vectors(a)[slice + i] ^ p[i];
      }
      const Vector either = ((unlike_zero - 1) | (unlike_p - 1)) >> 63;
      for (std::size_t i = 0; i < kWidth; ++i) zero |= LaneMask(slice / kLimbs * kWidth + i, Mask::from_bit(either[i]));
    }
    return zero;
  }

  void copy(Element out, Element a) const override {
#pragma GCC unroll 10
    for (std::size_t i = 0; i < kVectors; ++i) vectors(out)[i] = vectors(a)[i];
  }

  void copy_if(LaneMask condition, Element out, Element a) const override {
    for_each_limb(condition,
                  [&](std::size_t i, Vector mask) { vectors(out)[i] ^= (vectors(out)[i] ^ vectors(a)[i]) & mask; });
  }

  void swap_if(LaneMask condition, Element a, Element b) const override {
    for_each_limb(condition, [&](std::size_t i, Vector mask) {
      const Vector first = vectors(a)[i], second = vectors(b)[i];
      const Vector change = (first ^ second) & mask;
      vectors(a)[i] = first ^ change;
      vectors(b)[i] = second ^ change;
    });
  }

  void add(Element out, Element a, Element b) const override { add_subtract<true, false>(out, out, a, b); }
  void subtract(Element out, Element a, Element b) const override { add_subtract<false, true>(out, out, a, b); }
  void butterfly(Element sum, Element difference, Element a, Element b) const override {
    add_subtract<true, true>(sum, difference, a, b);
  }

  void multiply(std::span<const Product> products) const override {
    for (const auto& [out, a, b] : products) {
      for (std::size_t slice = 0; slice < kVectors; slice += kLimbs) {
        Vector columns[Wide::kCount];
        if (a.words == b.words) {
          Wide::square(columns, vectors(a) + slice);
        } else {
          Wide::multiply(columns, vectors(a) + slice, vectors(b) + slice);
        }
        reduce(vectors(out) + slice, columns, 1);
      }
    }
  }

  void multiply(std::span<const SumOfProducts> sums) const override {
    for (const auto& [out, a, b, terms] : sums) {
      for (std::size_t slice = 0; slice < kVectors; slice += kLimbs) {
        Vector columns[Wide::kCount];
        Wide::multiply(columns, vectors(a[0]) + slice, vectors(b[0]) + slice);
        for (std::size_t i = 1; i < terms; ++i) {
          make_room(columns, i);
          Wide::multiply_add(columns, vectors(a[i]) + slice, vectors(b[i]) + slice);
        }
        reduce(vectors(out) + slice, columns, terms);
      }
    }
  }

 private:
  static Vector* vectors(Element a) { return reinterpret_cast<Vector*>(a.words); }

  /// Opaque, or the compiler builds each vector from an immediate instead of reading it in place.
  static const Vector* constant(const void* table) { return opaque(static_cast<const Vector*>(table)); }

  static std::uint64_t& limb(Element a, std::size_t lane, std::size_t index) {
    return a.words[(lane / kWidth * kLimbs + index) * kWidth + lane % kWidth];
  }

  /// Calls `visit` with each vector's index and the condition of its lanes.
  [[gnu::always_inline]] static void for_each_limb(LaneMask condition, const auto& visit) {
    Vector bits = (Vector{} + condition.bits()) >> *constant(kConstants.lane_number);
    for (std::size_t slice = 0; slice < kVectors; slice += kLimbs, bits >>= kWidth) {
      // Hidden, or the compiler could use masked loads and stores, whose accesses would depend on the secret.
      Vector mask = 0 - (bits & 1);
      OPTIMISER_BARRIER("+m", mask);
      const Vector hidden = mask;
#pragma GCC unroll 10
      for (std::size_t i = 0; i < kLimbs; ++i) visit(slice + i, hidden);
    }
  }

  template <bool kSum, bool kDifference>
  [[gnu::always_inline]] static void add_subtract(Element sum, Element difference, Element a, Element b) {
    const Vector* bias = constant(kConstants.subtraction_bias);
    for (std::size_t slice = 0; slice < kVectors; slice += kLimbs) {
      Vector plus{}, minus{};
#pragma GCC unroll 20
      for (std::size_t i = 0; i < kLimbs; ++i) {
        const Vector first = vectors(a)[slice + i], second = vectors(b)[slice + i];
        plus = first + second + (plus >> kRadixBits);
        minus = first + bias[i] - second + (minus >> kRadixBits);
        if constexpr (kSum) vectors(sum)[slice + i] = plus & kLimbMask;
        if constexpr (kDifference) vectors(difference)[slice + i] = minus & kLimbMask;
      }
    }
  }

  /// Makes room for one more long product in columns that have taken `products` of them.
  [[gnu::always_inline]] static void make_room(Vector* columns, std::size_t products) {
    if constexpr (kProductsPerCarry <= kMaxTerms) {
      if (products % kProductsPerCarry == 0) Wide::template carry<Wide::kCount>(columns, columns);
    }
  }

  [[gnu::always_inline]] static void reduce(Vector* out, Vector* columns, std::size_t products) {
    make_room(columns, products);
    Wide::reduce(out, columns, constant(kConstants.p), constant(kConstants.negated_inverse));
  }
};

}  // namespace csidh::fp
