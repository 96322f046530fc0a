// One lane in 64-bit words. Elements are always below p, since the words leave no room for lazy additions.
#pragma once

#include <utility>

#include "lib/fp/prime.h"

namespace csidh::fp {

/// Eight words that slide along a long product, and stay in registers.
using Window = Number<8>;

/// `Target` supplies the carry chains:
/// - `row<first>(window, a, x, addend)` computes window + a[0..8)·x + addend, gives its lowest word, and leaves the
/// rest.
///   It takes a's words below `first` as zero, and then needs an addend of zero;
/// - `double_and_add_squares<n>(wide, a)` computes 2·wide + Σ a[i]²·2^(128i), which must fit;
/// - `add<n>(out, a, b, carry)` and `subtract<n>(out, a, b)` give their carry or borrow.
///
/// A prime may bring a `multiply_wide<Target>(wide, a, b)` of its own, to try another method of long multiplication.
template <class Target, class P>
class ScalarArithmetic final : public Arithmetic {
  static constexpr std::size_t kWords = P::kWords;
  static constexpr std::size_t kWindow = Window().size();
  static_assert(kWords % kWindow == 0);
  using Wide = Number<2 * kWords>;

 public:
  constexpr ScalarArithmetic() : Arithmetic(1, kWords) {}

  void load(Element out, std::size_t /*lane*/, const std::uint64_t* value) const override { assign(out.words, value); }
  void store(std::uint64_t* value, Element a, std::size_t /*lane*/) const override { assign(value, a.words); }
  void copy(Element out, Element a) const override { assign(out.words, a.words); }

  [[nodiscard]] LaneMask is_zero(Element a) const override {
    std::uint64_t any = 0;
    for (std::size_t i = 0; i < kWords; ++i) any |= a.words[i];
    return {0, Mask::is_zero(any)};
  }

  void copy_if(LaneMask condition, Element out, Element a) const override {
    const std::uint64_t mask = condition.lane(0).word();
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kWords; ++i) out.words[i] ^= (out.words[i] ^ a.words[i]) & mask;
  }

  void swap_if(LaneMask condition, Element a, Element b) const override {
    const std::uint64_t mask = condition.lane(0).word();
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kWords; ++i) {
      const std::uint64_t change = (a.words[i] ^ b.words[i]) & mask;
      a.words[i] ^= change;
      b.words[i] ^= change;
    }
  }

  void add(Element out, Element a, Element b) const override {
    Number<kWords> sum;
    Target::template add<kWords>(sum.data(), a.words, b.words, 0);
    subtract_mod_p(out.words, sum.data(), P::kValue.data());
  }

  void subtract(Element out, Element a, Element b) const override { subtract_mod_p(out.words, a.words, b.words); }

  void butterfly(Element sum, Element difference, Element a, Element b) const override {
    Number<kWords> unreduced;
    Target::template add<kWords>(unreduced.data(), a.words, b.words, 0);
    subtract_mod_p(difference.words, a.words, b.words);
    subtract_mod_p(sum.words, unreduced.data(), P::kValue.data());
  }

  void multiply(std::span<const Product> products) const override {
    for (const Product& product : products) {
      Wide wide;
      if (product.a.words == product.b.words) {
        square_wide(wide, product.a.words);
      } else {
        multiply_wide(wide, product.a.words, product.b.words);
      }
      reduce(product.out.words, wide);
    }
  }

  void multiply(std::span<const SumOfProducts> sums) const override {
    for (const SumOfProducts& sum : sums) {
      Wide total, term;
      multiply_wide(total, sum.a[0].words, sum.b[0].words);
      for (std::size_t i = 1; i < sum.terms; ++i) {
        multiply_wide(term, sum.a[i].words, sum.b[i].words);
        Target::template add<2 * kWords>(total.data(), total.data(), term.data(), 0);
        // R > 2p, so two products stay below p·R. After that, take p·R away whenever it is reached.
        if (i > 1) subtract_mod_p(&total[kWords], &total[kWords], P::kValue.data());
      }
      reduce(sum.out.words, total);
    }
  }

 private:
  static void assign(std::uint64_t* out, const std::uint64_t* a) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kWords; ++i) out[i] = a[i];
  }

  /// Needs −p ≤ a − b < p.
  [[gnu::always_inline]] static void subtract_mod_p(std::uint64_t* out, const std::uint64_t* a,
                                                    const std::uint64_t* b) {
    Number<kWords> difference, correction;
    const Mask negative = Mask::from_bit(Target::template subtract<kWords>(difference.data(), a, b));
#pragma GCC unroll 32
    for (std::size_t i = 0; i < kWords; ++i) correction[i] = P::kValue[i] & negative.word();
    Target::template add<kWords>(out, difference.data(), correction.data(), 0);
  }

  [[gnu::noinline]] static void multiply_wide(Wide& wide, const std::uint64_t* a, const std::uint64_t* b) {
    if constexpr (requires { P::template multiply_wide<Target>(wide, a, b); }) {
      return P::template multiply_wide<Target>(wide, a, b);
    }
    for (std::size_t start = 0; start < kWords; start += kWindow) {
      Window window{};
      std::uint64_t* columns = &wide[start];
#pragma GCC unroll 8
      for (std::size_t i = 0; i < kWords; ++i) {
        columns[i] = Target::template row<0>(window, a + start, b[i], start == 0 ? 0 : columns[i]);
      }
#pragma GCC unroll 8
      for (std::size_t i = 0; i < kWindow; ++i) columns[kWords + i] = window[i];
    }
  }

  /// Each product of two different words is computed once, and doubled.
  [[gnu::noinline]] static void square_wide(Wide& wide, const std::uint64_t* a) {
    for (std::size_t start = 0; start < kWords; start += kWindow) {
      Window window{};
      std::uint64_t* columns = &wide[start];
      for (std::size_t rows = 0; rows < start; rows += kWindow) {
#pragma GCC unroll 8
        for (std::size_t i = 0; i < kWindow; ++i) {
          columns[rows + i] = Target::template row<0>(window, a + start, a[rows + i], columns[rows + i]);
        }
      }
      [&]<std::size_t... kRow>(std::index_sequence<kRow...>) __attribute__((always_inline)) {
        ((columns[start + kRow] = Target::template row<kRow + 1>(window, a + start, a[start + kRow], 0)), ...);
      }(std::make_index_sequence<kWindow - 1>());
#pragma GCC unroll 8
      for (std::size_t i = 0; i < kWindow; ++i) columns[start + kWindow - 1 + i] = window[i];
      columns[start + 2 * kWindow - 1] = 0;
    }
    Target::template double_and_add_squares<kWords>(wide.data(), a);
  }

  /// Montgomery's reduction, eight words at a time. Needs wide < p·R, so that (wide + quotient·p)/R < 2p.
  [[gnu::noinline]] static void reduce(std::uint64_t* out, Wide& wide) {
    // If p + 1 starts with words of zero, each word of the quotient is its column. Adding quotient·(p + 1) and dropping
    // those columns then adds quotient·p. With a whole window of zeros, no word of the quotient waits for another.
    constexpr std::size_t kZeros = P::kPowerOfTwo / 64;
    constexpr bool kSkips = kZeros >= kWindow;
    const auto& factor = kZeros > 0 ? P::kPlusOne : P::kValue;
    std::uint64_t carry = 0;
    for (std::size_t start = 0; start < kWords; start += kWindow) {
      std::uint64_t* columns = &wide[start];
      Window window{}, quotient, top;
#pragma GCC unroll 8
      for (std::size_t i = 0; i < kWindow; ++i) (kSkips ? quotient : window)[i] = columns[i];
#pragma GCC unroll 8
      for (std::size_t i = 0; i != (kSkips ? 0 : kWindow); ++i) {
        quotient[i] = window[0] * P::kNegatedInverse;
        Target::template row<kSkips ? 0 : kZeros>(window, factor.data(), quotient[i], 0);
      }
#pragma GCC unroll 8
      for (std::size_t i = kSkips ? kZeros : kWindow; i < kWords; ++i) {
        columns[i] = Target::template row<0>(window, quotient.data(), factor[i], columns[i]);
      }
#pragma GCC unroll 8
      for (std::size_t i = 0; i < kWindow; ++i) top[i] = window[i];
      carry = Target::template add<kWindow>(columns + kWords, columns + kWords, top.data(), carry);
    }
    subtract_mod_p(out, &wide[kWords], P::kValue.data());
  }
};

}  // namespace csidh::fp
