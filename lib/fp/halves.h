// Two Montgomery products in vectors of four lanes, each spread over two lanes.
#pragma once

#include "lib/fp/products.h"

namespace csidh::fp {

/// All of one factor is multiplied by the other's lower half in one lane, and by its upper half in the next. So vector
/// i has column i in the first lane, and column i + kHalf in the second. The reduction treats p's halves likewise: it
/// takes each digit from the first lane, and leaves the second lane's limb behind, to be moved to its column.
///
/// A column takes the same limb products as it would in one lane, so the bounds of Products hold.
template <class Target, class P>
class Halves {
  using Lists = Products<Target, P>;
  static constexpr std::size_t kHalf = Lists::kLimbs / 2;
  using Half = Columns<Target, kHalf, Target::layout(P::kBits).block, Lists::kRadixBits, 0, true>;
  static_assert(Lists::kZeros == 0);

 public:
  /// The lanes of `factors` are a, b, c and d. Those of `out` get the columns of a·b/R twice, and of c·d/R twice.
  [[gnu::always_inline]] static void multiply(Vector4* out, const Vector4* factors) {
    Vector4 whole[2 * kHalf], halves[kHalf], t[3 * kHalf + 1];
    t[3 * kHalf] = Vector4{};
    for_each_limb([&](std::size_t i) INLINED {
      const Vector4 low = factors[i], high = factors[kHalf + i];
      whole[i] = first_lanes(low);
      whole[kHalf + i] = first_lanes(high);
      halves[i] = __builtin_shufflevector(low, high, 1, 5, 3, 7);
      t[2 * kHalf + i] = Vector4{};
    });
    Half::multiply(t, whole, halves);
    Half::multiply_add(t + kHalf, whole + kHalf, halves);
    if constexpr (Lists::must_carry(1)) Half::template carry<3 * kHalf>(t, t);

    for (Vector4* lowest = t; lowest != t + 2 * kHalf; lowest += kHalf) {
      Half::reduce(lowest, {Lists::constant(kInHalves<Lists::kPLimbs>), Lists::constant(kInHalves<Lists::kFold>),
                            Lists::constant(Lists::template kRepeated<Lists::kNegatedInverse>)});
      for_each_limb([&](std::size_t i)
                        INLINED { lowest[kHalf + i] += __builtin_shufflevector(lowest[i], Vector4{}, 1, 5, 3, 7); });
    }
    for_each_limb([&](std::size_t i) INLINED {
      const Vector4 both = t[2 * kHalf + i];
      out[i] = first_lanes(both);
      out[kHalf + i] = __builtin_shufflevector(both, both, 1, 1, 3, 3);
    });
  }

 private:
  template <auto kNumber>
  alignas(kElementAlignment) static constexpr auto kInHalves = [] {
    Number<4 * kHalf> lanes{};
    for (std::size_t i = 0; i < lanes.size(); ++i) lanes[i] = kNumber[i / 4 + i % 2 * kHalf];
    return lanes;
  }();

  [[gnu::always_inline]] static Vector4 first_lanes(Vector4 v) { return __builtin_shufflevector(v, v, 0, 0, 2, 2); }

  [[gnu::always_inline]] static void for_each_limb(const auto& visit) {
#pragma GCC unroll 20
    for (std::size_t i = 0; i < kHalf; ++i) visit(i);
  }
};

}  // namespace csidh::fp
