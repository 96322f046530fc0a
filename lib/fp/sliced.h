// Batched arithmetic: each vector holds the same limb of several elements, so every lane runs the plain algorithm.
#pragma once

#include "lib/fp/columns.h"
#include "lib/fp/prime.h"

namespace csidh::fp {

/// The longest block: its limbs and twice as many columns take 30 of 32 registers.
inline constexpr std::size_t kMaxBlock = 10;

/// An element has `limbs` limbs of `radix_bits` bits, multiplied in blocks of `block`.
struct LimbLayout {
  unsigned radix_bits;
  std::size_t block;
  std::size_t limbs;
};

/// `Limbs` supplies what Columns needs, `layout(prime_bits)`, `column_capacity(radix_bits)`, which is how many limb
/// products a column can hold, and `join(low, high)`, which makes a vector of two halves.
template <class Limbs, std::size_t kJobs>
struct InLanes {
  using Target = Limbs;
  static constexpr std::size_t kLanes = kJobs;
};

/// An element of weight w is below 2w·p, and its limbs are below the radix. A difference adds 4p, which covers
/// weight 2. A sum of products is below 4·kMaxProductWeight·p² ≤ (255/256)·p·R, so it reduces to less than (255/256 + 1
/// + 2/radix)·p < 2p, which is weight 1.
///
/// Vectors that are narrower than an element take its lanes in several slices. Wider ones take several products.
template <class Lanes, class P>
class SlicedArithmetic final : public Arithmetic {
  using Target = typename Lanes::Target;
  using Full = typename Target::Vector;
  static constexpr std::size_t kLanes = Lanes::kLanes;
  static constexpr std::size_t kFullWidth = sizeof(Full) / sizeof(std::uint64_t);
  static constexpr std::size_t kWidth = kLanes < kFullWidth ? kLanes : kFullWidth;
  static constexpr std::size_t kAtOnce = kFullWidth / kWidth;
  using Vector = typename VectorOf<kWidth>::Type;
  static constexpr LimbLayout kLayout = Target::layout(P::kBits);
  static constexpr std::size_t kLimbs = kLayout.limbs;
  static constexpr unsigned kRadixBits = kLayout.radix_bits;
  static constexpr std::size_t kVectors = kLimbs * kLanes / kWidth;
  static constexpr std::uint64_t kLimbMask = (std::uint64_t{1} << kRadixBits) - 1;
  static constexpr std::size_t kZeros = P::kPowerOfTwo / kRadixBits;
  using Wide = Columns<Target, kLimbs, kLayout.block, kRadixBits, kZeros>;

  /// How many long products, a reduction's included, fit in the columns beside what a carry leaves there.
  /// Each gives a column at most kLimbs limb products.
  static constexpr std::size_t kProductsPerCarry = (Target::column_capacity(kRadixBits) - 1) / kLimbs;
  static_assert(kProductsPerCarry >= 1);
  static_assert(kLimbs * kRadixBits % 2 == 0, "R must be a square");
  static_assert(kLimbs * kRadixBits >= P::kBits + kHeadroomBits);
  static_assert(kLimbs * kRadixBits > P::kBits + kHeadroomBits ||
                    bits_at(P::kValue.data(), P::kWords, P::kBits - 8, 8) != 0xff,
                "this gives the 255/256");

  /// Numbers with each limb repeated across a vector.
  struct Constants {
    alignas(kElementAlignment) std::uint64_t p[kLimbs][kFullWidth];
    std::uint64_t p_plus_one[kLimbs][kFullWidth];
    std::uint64_t radix_inverse[kLimbs][kFullWidth];
    std::uint64_t subtraction_bias[kLimbs][kFullWidth];
    std::uint64_t zero[kLimbs * kFullWidth];
    std::uint64_t negated_inverse[kFullWidth];
    std::uint64_t lane_number[kFullWidth];
  };
  static constexpr Constants kConstants = [] {
    const auto p = to_limbs<kLimbs>(P::kValue, kRadixBits);
    const auto p_plus_one = to_limbs<kLimbs>(P::kPlusOne, kRadixBits);
    const auto radix_inverse = P::template radix_inverse<kLimbs>(kRadixBits);
    const auto largest_subtrahend = times<P::kWords + 1>(P::kValue, 2 * kMaxSubtrahendWeight);
    const auto bias = with_loans(to_limbs<kLimbs>(largest_subtrahend, kRadixBits), kRadixBits, 1);
    Constants constants{};
    for (std::size_t lane = 0; lane < kFullWidth; ++lane) {
      for (std::size_t i = 0; i < kLimbs; ++i) {
        constants.p[i][lane] = p[i];
        constants.p_plus_one[i][lane] = p_plus_one[i];
        constants.radix_inverse[i][lane] = radix_inverse[i];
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
        unlike_p |= vectors(a)[slice + i] ^ p[kAtOnce * i];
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
    for_each_pass(products, [](const Product* const* entries, std::size_t slice) __attribute__((always_inline)) {
      bool all_squares = true;
      for (std::size_t i = 0; i < kAtOnce; ++i) all_squares = all_squares && entries[i]->a.words == entries[i]->b.words;
      const Factor a(slice, [&](std::size_t i) { return entries[i]->a; });
      Full columns[Wide::kCount];
      if (all_squares) {
        Wide::square(columns, a.limbs());
      } else {
        Wide::multiply(columns, a.limbs(), Factor(slice, [&](std::size_t i) { return entries[i]->b; }).limbs());
      }
      reduce(entries, slice, columns, 1);
    });
  }

  void multiply(std::span<const SumOfProducts> sums) const override {
    for_each_pass(sums, [](const SumOfProducts* const* entries, std::size_t slice) __attribute__((always_inline)) {
      std::size_t terms = 0;
      for (std::size_t i = 0; i < kAtOnce; ++i) terms = entries[i]->terms > terms ? entries[i]->terms : terms;
      const auto factor = [&](Elements SumOfProducts::* side, std::size_t term) __attribute__((always_inline)) {
        return Factor(slice, [&](std::size_t i) {
          const bool has_term = kAtOnce == 1 || term < entries[i]->terms;
          return has_term ? (entries[i]->*side)[term] : Element{const_cast<std::uint64_t*>(kConstants.zero)};
        });
      };
      Full columns[Wide::kCount];
      Wide::multiply(columns, factor(&SumOfProducts::a, 0).limbs(), factor(&SumOfProducts::b, 0).limbs());
      for (std::size_t term = 1; term < terms; ++term) {
        make_room(columns, term);
        Wide::multiply_add(columns, factor(&SumOfProducts::a, term).limbs(), factor(&SumOfProducts::b, term).limbs());
      }
      reduce(entries, slice, columns, terms);
    });
  }

 private:
  /// A slice of kAtOnce elements, side by side.
  class Factor {
   public:
    [[gnu::always_inline]] Factor(std::size_t slice, const auto& element) : first_(vectors(element(0)) + slice) {
      if constexpr (kAtOnce > 1) {
        const Vector* parts[kAtOnce];
#pragma GCC unroll 4
        for (std::size_t i = 0; i < kAtOnce; ++i) parts[i] = vectors(element(i));
#pragma GCC unroll 10
        for (std::size_t i = 0; i < kLimbs; ++i) joined_[i] = join<kAtOnce>(parts, i);
      }
    }

    [[nodiscard, gnu::always_inline]] const Full* limbs() const {
      if constexpr (kAtOnce > 1) {
        return joined_;
      } else {
        return first_;
      }
    }

   private:
    template <std::size_t kParts>
    [[gnu::always_inline]] static auto join(const Vector* const* parts, std::size_t limb) {
      if constexpr (kParts == 1) {
        return parts[0][limb];
      } else {
        return Target::join(join<kParts / 2>(parts, limb), join<kParts / 2>(parts + kParts / 2, limb));
      }
    }

    const Vector* first_;
    Full joined_[kAtOnce > 1 ? kLimbs : 1];
  };

  /// Calls `run` with kAtOnce entries and a slice. The last entry also takes any places that are left over.
  template <class Entry>
  [[gnu::always_inline]] static void for_each_pass(std::span<const Entry> list, const auto& run) {
    for (std::size_t first = 0; first < list.size(); first += kAtOnce) {
      const Entry* entries[kAtOnce];
#pragma GCC unroll 4
      for (std::size_t i = 0; i < kAtOnce; ++i) entries[i] = first + i < list.size() ? &list[first + i] : &list.back();
      for (std::size_t slice = 0; slice < kVectors; slice += kLimbs) run(entries, slice);
    }
  }

  static Vector* vectors(Element a) { return reinterpret_cast<Vector*>(a.words); }

  /// Opaque, or the compiler builds each vector from an immediate instead of reading it in place.
  static const Vector* constant(const void* table) { return opaque(static_cast<const Vector*>(table)); }
  static const Full* full_constant(const void* table) { return opaque(static_cast<const Full*>(table)); }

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
        minus = first + bias[kAtOnce * i] - second + (minus >> kRadixBits);
        if constexpr (kSum) vectors(sum)[slice + i] = plus & kLimbMask;
        if constexpr (kDifference) vectors(difference)[slice + i] = minus & kLimbMask;
      }
    }
  }

  /// Makes room for one more long product in columns that have taken `products` of them.
  [[gnu::always_inline]] static void make_room(Full* columns, std::size_t products) {
    if constexpr (kProductsPerCarry <= kMaxTerms) {
      if (products % kProductsPerCarry == 0) Wide::template carry<Wide::kCount>(columns, columns);
    }
  }

  [[gnu::always_inline]] static void reduce(const auto* const* entries, std::size_t slice, Full* columns,
                                            std::size_t products) {
    make_room(columns, products);
    const typename Wide::Modulus modulus{full_constant(kZeros > 0 ? kConstants.p_plus_one : kConstants.p),
                                         full_constant(kConstants.radix_inverse),
                                         full_constant(kConstants.negated_inverse)};
    if constexpr (kAtOnce == 1) {
      Wide::reduce(vectors(entries[0]->out) + slice, columns, modulus);
    } else {
      Full joined[kLimbs];
      Wide::reduce(joined, columns, modulus);
#pragma GCC unroll 4
      for (std::size_t part = 0; part < kAtOnce; ++part) {
        Vector* out = vectors(entries[part]->out);
#pragma GCC unroll 10
        for (std::size_t i = 0; i < kLimbs; ++i) out[i] = reinterpret_cast<const Vector*>(&joined[i])[part];
      }
    }
  }
};

/// The narrowest of the listed widths that has `lanes`, for the prime at this place in `Primes`.
template <class Primes, class Limbs, std::size_t kLanes, std::size_t... kWider>
const Arithmetic& sliced(std::size_t lanes, std::size_t prime) {
  if constexpr (sizeof...(kWider) > 0) {
    if (lanes > kLanes) return sliced<Primes, Limbs, kWider...>(lanes, prime);
  }
  return Primes::template arithmetic<SlicedArithmetic, InLanes<Limbs, kLanes>>(prime);
}

}  // namespace csidh::fp
