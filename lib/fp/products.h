// Runs lists of Montgomery products on vectors that hold the same limb of several numbers.
#pragma once

#include <numeric>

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

/// `Target` supplies what Columns needs, and `layout(prime_bits)`.
///
/// An element of weight w is below 2w·p. A difference adds 4p, which covers weight 2. A sum of products is below
/// 4·kMaxProductWeight·p² ≤ (255/256)·p·R, so it reduces to less than (255/256 + 1 + 2/radix)·p < 2p, which is
/// weight 1.
template <class Target, class P>
class Products {
  static constexpr LimbLayout kLayout = Target::layout(P::kBits);

 public:
  using Vector = typename Target::Vector;
  static constexpr std::size_t kWidth = sizeof(Vector) / sizeof(std::uint64_t);
  static constexpr std::size_t kLimbs = kLayout.limbs;
  static constexpr unsigned kRadixBits = kLayout.radix_bits;
  static constexpr std::uint64_t kLimbMask = (std::uint64_t{1} << kRadixBits) - 1;
  static constexpr std::size_t kZeros = P::kPowerOfTwo / kRadixBits;
  using Wide = Columns<Target, kLimbs, kLayout.block, kRadixBits, kZeros>;

  static constexpr auto kPLimbs = to_limbs<kLimbs>(P::kValue, kRadixBits);
  static constexpr auto kFold = kZeros > 0 ? to_limbs<kLimbs>(P::kPlusOne, kRadixBits)
                                           : P::template radix_inverse<kLimbs>(kRadixBits);
  static constexpr Number<1> kNegatedInverse{P::kNegatedInverse & kLimbMask};
  static constexpr auto kLargestSubtrahend =
      to_limbs<kLimbs>(times<P::kWords + 1>(P::kValue, 2 * kMaxSubtrahendWeight), kRadixBits);

  /// Each limb repeated across a vector.
  template <auto kNumber>
  alignas(kElementAlignment) static constexpr auto kRepeated = [] {
    Number<kNumber.size() * kWidth> repeated{};
    for (std::size_t i = 0; i < repeated.size(); ++i) repeated[i] = kNumber[i / kWidth];
    return repeated;
  }();

  /// Opaque, or the compiler builds each vector from an immediate instead of reading it in place.
  template <class T = Vector>
  [[gnu::always_inline]] static const T* constant(const auto& table) {
    return opaque(reinterpret_cast<const T*>(table.data()));
  }

  /// One pass fills the vectors with one of `Access::kSlices` slices of `Access::kAtOnce` elements.
  /// - `Access::Factor(slice, element)` has their `limbs()`, which are below the radix. `element(i)` is the i-th.
  /// - `Access::scatter(slice, element, columns)` stores a result, of kLimbs columns.
  template <class Access>
  [[gnu::always_inline]] static void multiply(std::span<const Product> products) {
    using Factor = typename Access::Factor;
    for_each_pass<Access>(products, [](const Product* const* entries, std::size_t slice) INLINED {
      bool all_squares = true;
#pragma GCC unroll 4
      for (std::size_t i = 0; i < Access::kAtOnce; ++i) all_squares &= entries[i]->a.words == entries[i]->b.words;
      const Factor a(slice, [&](std::size_t i) { return entries[i]->a; });
      Vector columns[Wide::kCount + 1];
      if (all_squares) {
        Wide::square(columns, a.limbs());
      } else {
        Wide::multiply(columns, a.limbs(), Factor(slice, [&](std::size_t i) { return entries[i]->b; }).limbs());
      }
      reduce<Access>(entries, slice, columns, 1);
    });
  }

  template <class Access>
  [[gnu::always_inline]] static void multiply(std::span<const SumOfProducts> sums) {
    for_each_pass<Access>(sums, [](const SumOfProducts* const* entries, std::size_t slice) INLINED {
      std::size_t terms = 0;
      for (std::size_t i = 0; i < Access::kAtOnce; ++i) terms = entries[i]->terms > terms ? entries[i]->terms : terms;
      const auto factor = [&](Elements SumOfProducts::* side, std::size_t term) INLINED {
        return typename Access::Factor(slice, [&](std::size_t i) {
          const bool has_term = Access::kAtOnce == 1 || term < entries[i]->terms;
          return has_term ? (entries[i]->*side)[term] : Element{const_cast<std::uint64_t*>(kZero.data())};
        });
      };
      Vector columns[Wide::kCount + 1];
      Wide::multiply(columns, factor(&SumOfProducts::a, 0).limbs(), factor(&SumOfProducts::b, 0).limbs());
      for (std::size_t term = 1; term < terms; ++term) {
        make_room<Wide::column_load()>(columns, term);
        Wide::multiply_add(columns, factor(&SumOfProducts::a, term).limbs(), factor(&SumOfProducts::b, term).limbs());
      }
      reduce<Access>(entries, slice, columns, terms);
    });
  }

  /// Whether columns that have taken `products` long products must be carried before a further load.
  [[gnu::always_inline]] static constexpr bool must_carry(std::size_t products, std::size_t load = kReductionLoad) {
    return ((products - 1) % kProductsPerCarry + 1) * Wide::column_load() + load > kCapacity;
  }

 private:
  /// In limb products, beside what carries leave in a column.
  static constexpr std::size_t kCapacity = Target::column_capacity(kRadixBits) - 1;
  static constexpr std::size_t kProductsPerCarry = kCapacity / Wide::column_load();
  /// A column takes each limb of kFold at most once, and those are known. Up to four digits take a limb of p instead.
  static constexpr std::size_t kReductionLoad =
      kRadixBits == Target::kOperandBits
          ? Wide::column_load()
          : divide_up(std::accumulate(kFold.begin(), kFold.end(), std::size_t{0}), kLimbMask + 1) + 4;
  static_assert(kProductsPerCarry >= 1 && kReductionLoad <= kCapacity);
  static_assert(kLimbs * kRadixBits % 2 == 0, "R must be a square");
  static_assert(kLimbs * kRadixBits >= P::kBits + kHeadroomBits);
  static_assert(kLimbs * kRadixBits > P::kBits + kHeadroomBits ||
                    bits_at(P::kValue.data(), P::kWords, P::kBits - 8, 8) != 0xff,
                "this gives the 255/256");

  alignas(kElementAlignment) static constexpr Number<kLimbs * kWidth> kZero{};

  /// Calls `run` with the entries and the slice of each pass. The last entry also takes any places that are left over.
  template <class Access, class Entry>
  [[gnu::always_inline]] static void for_each_pass(std::span<const Entry> list, const auto& run) {
    for (std::size_t first = 0; first < list.size(); first += Access::kAtOnce) {
      const Entry* entries[Access::kAtOnce];
#pragma GCC unroll 4
      for (std::size_t i = 0; i < Access::kAtOnce; ++i) {
        entries[i] = first + i < list.size() ? &list[first + i] : &list.back();
      }
      for (std::size_t slice = 0; slice < Access::kSlices; ++slice) run(entries, slice);
    }
  }

  /// Makes room for a further load in columns that have taken `products` long products.
  template <std::size_t kLoad>
  [[gnu::always_inline]] static void make_room(Vector* columns, std::size_t products) {
    if constexpr (must_carry(std::min(kMaxTerms, kProductsPerCarry), kLoad)) {
      if (must_carry(products, kLoad)) Wide::template carry<Wide::kCount>(columns, columns);
    }
  }

  template <class Access>
  [[gnu::always_inline]] static void reduce(const auto* const* entries, std::size_t slice, Vector* columns,
                                            std::size_t products) {
    make_room<kReductionLoad>(columns, products);
    columns[Wide::kCount] = Vector{};
    Wide::reduce(columns,
                 {constant(kRepeated<kPLimbs>), constant(kRepeated<kFold>), constant(kRepeated<kNegatedInverse>)});
    Access::scatter(slice, [&](std::size_t i) { return entries[i]->out; }, columns + kLimbs);
  }
};

}  // namespace csidh::fp
