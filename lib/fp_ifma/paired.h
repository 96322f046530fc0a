// Arithmetic for a lone job: two independent products at once in four lanes each (2×4), or four in two (4×2).
#pragma once

#include "lib/fp_ifma/spread.h"

namespace csidh::fp {

/// An element is kRows vectors of four lanes, and limb i lies in lane i / kRows of vector i % kRows. At weight 1 it is
/// below 3p, with limbs below 2^48 + 2^16, as Spread::multiply leaves it.
template <class Ifma, class P>
class PairedArithmetic final : public Arithmetic {
  using Two = Spread<Ifma, P, 4>;
  using Four = Spread<Ifma, P, 2>;
  static constexpr unsigned kRadixBits = SpreadLimbs<P>::kRadixBits;
  static constexpr std::uint64_t kLimbMask = SpreadLimbs<P>::kMask;
  static constexpr std::size_t kLimbs = SpreadLimbs<P>::kCount;
  static constexpr std::size_t kRows = Two::kRows;
  using Limbs = Number<4 * kRows>;

  /// A longer number fills the multiplier in 2×4, and would not fit the registers in 4×2.
  static constexpr bool kTakesFour = 2 * kRows <= 6;

  static constexpr std::size_t place(std::size_t limb) { return limb % kRows * 4 + limb / kRows; }

  static constexpr Limbs arrange(const auto& limbs) {
    Limbs arranged{};
    for (std::size_t i = 0; i < limbs.size(); ++i) arranged[place(i)] = limbs[i];
    return arranged;
  }

  /// What a difference adds: 9p, where each limb that p has lends 3 to the one below. A subtrahend is below 6p, with
  /// limbs below 2·(2^48 + 2^16), so no limb of it is larger: the top one has 3p to pay its loan from. The bias's limbs
  /// are below 4·2^48. So at weight w an element is below 4.5w·p, and its limbs are below w·2^49.
  static constexpr std::size_t kOwnLimbs = divide_up(P::kBits, kRadixBits);
  alignas(kElementAlignment) static constexpr Limbs kSubtractionBias =
      arrange(with_loans(to_limbs<kOwnLimbs>(times<P::kWords + 1>(P::kValue, 9), kRadixBits), kRadixBits, 3));
  static_assert(kMaxSubtrahendWeight == 2 && P::kBits + 4 <= kOwnLimbs * kRadixBits, "9p must fit in p's limbs");
  static_assert(2 * kMaxWeight <= 1U << (52 - kRadixBits), "limbs must fit in the multiplier");

 public:
  constexpr PairedArithmetic() : Arithmetic(1, 4 * kRows) {}

  void load(Element out, std::size_t /*lane*/, const std::uint64_t* value) const override {
    for (std::size_t i = 0; i < 4 * kRows; ++i) {
      out.words[place(i)] = bits_at(value, P::kWords, i * kRadixBits, kRadixBits);
    }
  }

  void store(std::uint64_t* value, Element a, std::size_t /*lane*/) const override {
    static constexpr auto kModulus = times<P::kWords + 1>(P::kValue, 1);
    auto number = from_limbs<P::kWords + 1>(kLimbs, kRadixBits, [&](std::size_t i) { return a.words[place(i)]; });
    reduce_once(number.data(), kModulus);
    reduce_once(number.data(), kModulus);
    for (std::size_t i = 0; i < P::kWords; ++i) value[i] = number[i];
  }

  [[nodiscard]] LaneMask is_zero(Element a) const override {
    static constexpr auto kOnce = to_limbs<kLimbs>(P::kValue, kRadixBits);
    static constexpr auto kTwice = to_limbs<kLimbs>(times<P::kWords>(P::kValue, 2), kRadixBits);
    std::uint64_t column = 0, unlike_zero = 0, unlike_once = 0, unlike_twice = 0;
#pragma GCC unroll 43
    for (std::size_t i = 0; i < kLimbs; ++i) {
      column = a.words[place(i)] + (column >> kRadixBits);
      unlike_zero |= column;
      unlike_once |= column ^ kOnce[i];
      unlike_twice |= column ^ kTwice[i];
    }
    return {0, Mask::is_zero(unlike_zero & kLimbMask) | Mask::is_zero(unlike_once & kLimbMask) |
                   Mask::is_zero(unlike_twice & kLimbMask)};
  }

  void copy(Element out, Element a) const override {
    for_each_row([&](std::size_t i) { rows(out)[i] = rows(a)[i]; });
  }

  void copy_if(LaneMask condition, Element out, Element a) const override {
    const std::uint64_t mask = condition.lane(0).word();
    for_each_row([&](std::size_t i) { rows(out)[i] ^= (rows(out)[i] ^ rows(a)[i]) & mask; });
  }

  void swap_if(LaneMask condition, Element a, Element b) const override {
    const std::uint64_t mask = condition.lane(0).word();
    for_each_row([&](std::size_t i) {
      const Vector4 change = (rows(a)[i] ^ rows(b)[i]) & mask;
      rows(a)[i] ^= change;
      rows(b)[i] ^= change;
    });
  }

  void add(Element out, Element a, Element b) const override {
    for_each_row([&](std::size_t i) { rows(out)[i] = rows(a)[i] + rows(b)[i]; });
  }

  void subtract(Element out, Element a, Element b) const override {
    const Vector4* bias = subtraction_bias();
    for_each_row([&](std::size_t i) { rows(out)[i] = rows(a)[i] + bias[i] - rows(b)[i]; });
  }

  void butterfly(Element sum, Element difference, Element a, Element b) const override {
    const Vector4* bias = subtraction_bias();
    for_each_row([&](std::size_t i) {
      const Vector4 first = rows(a)[i], second = rows(b)[i];
      rows(sum)[i] = first + second;
      rows(difference)[i] = first + bias[i] - second;
    });
  }

  /// An entry without a partner is paired with itself.
  void multiply(std::span<const Product> products) const override {
    const auto at = [&](std::size_t i) -> const Product& { return products[i < products.size() ? i : i - 1]; };
    std::size_t i = 0;
    if constexpr (kTakesFour) {
      for (; i + 2 < products.size(); i += 4) multiply_four(at(i), at(i + 1), at(i + 2), at(i + 3));
    }
    for (; i < products.size(); i += 2) multiply_two(at(i), at(i + 1));
  }

  void multiply(std::span<const SumOfProducts> sums) const override {
    alignas(kElementAlignment) Limbs zero{};
    for (std::size_t i = 0; i < sums.size(); i += 2) {
      const SumOfProducts &left = sums[i], &right = sums[i + 1 < sums.size() ? i + 1 : i];
      const std::size_t terms = left.terms > right.terms ? left.terms : right.terms;
      Vector8 a[kMaxTerms][kRows];
      Element b[kMaxTerms][2];
      for (std::size_t term = 0; term < terms; ++term) {
        const auto factor = [&](const SumOfProducts& sum, Elements factors) {
          return term < sum.terms ? factors[term] : Element{zero.data()};
        };
        join(a[term], factor(left, left.a), factor(right, right.a));
        b[term][0] = factor(left, left.b);
        b[term][1] = factor(right, right.b);
      }
      Vector8 out[kRows];
      Two::multiply(out, [&](auto& sum, std::size_t limb) __attribute__((always_inline)) {
        for (std::size_t term = 0; term < terms; ++term)
          sum.add_from_memory(a[term], broadcast(b[term][0], b[term][1], limb));
      });
      part(left.out, right.out, out);
    }
  }

 private:
  [[gnu::always_inline]] static void multiply_two(const Product& left, const Product& right) {
    Vector8 a[kRows], out[kRows];
    join(a, left.a, right.a);
    Two::multiply(out, [&](auto& sum, std::size_t limb)
                           __attribute__((always_inline)) { sum.add(a, broadcast(left.b, right.b, limb)); });
    part(left.out, right.out, out);
  }

  /// The even lanes of two pairs in 2×4 are the first half of the rows in 4×2, and the odd lanes the second.
  [[gnu::always_inline]] static void multiply_four(const Product& p, const Product& q, const Product& r,
                                                   const Product& s) {
    const auto gather = [&](Vector8* all, Element Product::* operand) __attribute__((always_inline)) {
      Vector8 first[kRows], second[kRows];
      join(first, p.*operand, q.*operand);
      join(second, r.*operand, s.*operand);
      for_each_row([&](std::size_t i) __attribute__((always_inline)) {
        all[i] = __builtin_shufflevector(first[i], second[i], 0, 2, 4, 6, 8, 10, 12, 14);
        all[kRows + i] = __builtin_shufflevector(first[i], second[i], 1, 3, 5, 7, 9, 11, 13, 15);
      });
    };
    Vector8 a[Four::kRows], b[Four::kRows], out[Four::kRows], first[kRows], second[kRows];
    gather(a, &Product::a);
    gather(b, &Product::b);
    Four::multiply(
        out, [&](auto& sum, std::size_t limb) __attribute__((always_inline)) { sum.add(a, Four::broadcast(b, limb)); });
    for_each_row([&](std::size_t i) __attribute__((always_inline)) {
      first[i] = __builtin_shufflevector(out[i], out[kRows + i], 0, 8, 1, 9, 2, 10, 3, 11);
      second[i] = __builtin_shufflevector(out[i], out[kRows + i], 4, 12, 5, 13, 6, 14, 7, 15);
    });
    part(p.out, q.out, first);
    part(r.out, s.out, second);
  }

  static Vector4* rows(Element a) { return reinterpret_cast<Vector4*>(a.words); }

  static const Vector4* subtraction_bias() { return opaque(reinterpret_cast<const Vector4*>(kSubtractionBias.data())); }

  [[gnu::always_inline]] static void for_each_row(const auto& visit) {
#pragma GCC unroll 22
    for (std::size_t i = 0; i < kRows; ++i) visit(i);
  }

  [[gnu::always_inline]] static void join(Vector8* both, Element left, Element right) {
#pragma GCC unroll 22
    for (std::size_t i = 0; i < kRows; ++i) both[i] = Ifma::join(rows(left)[i], rows(right)[i]);
  }

  [[gnu::always_inline]] static void part(Element left, Element right, const Vector8* both) {
#pragma GCC unroll 22
    for (std::size_t i = 0; i < kRows; ++i) {
      rows(left)[i] = __builtin_shufflevector(both[i], both[i], 0, 1, 2, 3);
      rows(right)[i] = __builtin_shufflevector(both[i], both[i], 4, 5, 6, 7);
    }
  }

  [[gnu::always_inline]] static Vector8 broadcast(Element left, Element right, std::size_t limb) {
    return Ifma::join(Vector4{} + left.words[place(limb)], Vector4{} + right.words[place(limb)]);
  }
};

}  // namespace csidh::fp
