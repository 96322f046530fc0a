// F_p² = F_p(i) with i² = −1, on any backend of lib/fp. Weights are those of lib/fp/arithmetic.h, for both parts.
#pragma once

#include <array>

#include "lib/base/invariant.h"
#include "lib/base/secret.h"
#include "lib/fp/arithmetic.h"
#include "research/sike/parameters.h"

namespace csidh::sike {

/// A reference to re + im·i in each lane, in Montgomery form.
struct Fp2 {
  fp::Element im, re, spare;  ///< Evenly spaced, in this order.
};

/// One whose spare element holds −im. A product needs that of one factor, since a sum of products cannot subtract.
struct Factor : Fp2 {};

/// The most products that can wait for `run`.
inline constexpr std::size_t kMaxQueued = 8;

/// For one thread. Other threads' objects may use its elements.
class Extension {
 public:
  Extension(const fp::Arithmetic& arithmetic, const Parameters& parameters);

  /// It lives as long as this object.
  Fp2 take();

  /// Takes an encoding for each lane, at `offset`. The last also fills any further lanes. The bytes are public, and a
  /// part that is not below p counts as zero.
  void load(const Fp2& out, std::span<const ByteView> lanes, std::size_t offset);
  void load(const Fp2& out, std::uint16_t number);
  /// Appends each lane's encoding.
  void store(std::span<SecretBytes> lanes, const Fp2& a);

  /// Gives zero for zero. Needs weight 1, and `out` must differ from `a`.
  void invert(const Fp2& out, const Fp2& a);

  void swap_if(LaneMask condition, const Fp2& a, const Fp2& b) const {
    fp_.swap_if(condition, a.re, b.re);
    fp_.swap_if(condition, a.im, b.im);
  }
  void add(const Fp2& out, const Fp2& a, const Fp2& b) const {
    fp_.add(out.re, a.re, b.re);
    fp_.add(out.im, a.im, b.im);
  }
  void subtract(const Fp2& out, const Fp2& a, const Fp2& b) const {
    fp_.subtract(out.re, a.re, b.re);
    fp_.subtract(out.im, a.im, b.im);
  }
  void butterfly(const Fp2& sum, const Fp2& difference, const Fp2& a, const Fp2& b) const {
    fp_.butterfly(sum.re, difference.re, a.re, b.re);
    fp_.butterfly(sum.im, difference.im, a.im, b.im);
  }

  /// Needs a weight of at most 2.
  Factor factor(const Fp2& a) const {
    fp_.subtract(a.spare, zero_, a.im);
    return {a};
  }
  /// For `difference` = a − b, which is too heavy to negate. Needs weights of at most 2.
  Factor factor(const Fp2& difference, const Fp2& a, const Fp2& b) const {
    fp_.subtract(difference.spare, b.im, a.im);
    return {difference};
  }

  // Products are queued, and `run` computes them side by side. None may read another's output.

  /// Two sums of two products. `out` may be `b`, but not `a`.
  void multiply(const Fp2& out, const Fp2& a, const Factor& b) {
    const auto stride = static_cast<std::ptrdiff_t>(fp_.element_words);
    sums_.push({out.im, {a.re.words, -stride}, {b.im.words, stride}, 2});
    sums_.push({out.re, {a.re.words, -stride}, {b.re.words, stride}, 2});
  }

  /// (re + im)(re − im) + 2·re·im·i. Needs a weight of at most 2, or 4 in a Factor. `out` must differ from `a`.
  void square(const Fp2& out, const Fp2& a) {
    fp_.butterfly(out.re, out.spare, a.re, a.im);
    queue_square(out, a);
  }
  void square(const Fp2& out, const Factor& a) {
    fp_.add(out.re, a.re, a.im);
    fp_.add(out.spare, a.re, a.spare);
    queue_square(out, a);
  }

  void run();

 private:
  template <class Entry>
  struct Queue {
    std::array<Entry, 2 * kMaxQueued> entries;
    std::size_t size = 0;

    void push(const Entry& entry) {
      INVARIANT(size < entries.size());
      entries[size++] = entry;
    }
  };

  void queue_square(const Fp2& out, const Fp2& a) {
    fp_.add(out.im, a.re, a.re);
    products_.push({out.re, out.re, out.spare});
    products_.push({out.im, out.im, a.im});
  }

  fp::Elements take_parts(std::size_t count);
  void load_part(fp::Element out, std::uint64_t number) const;
  void multiply_parts(std::initializer_list<fp::Product> products) const { fp_.multiply(std::span(products)); }
  void invert_part(fp::Element out, fp::Element a) const;

  const fp::Arithmetic& fp_;
  const Parameters& parameters_;
  std::vector<SecretVector<std::uint64_t>> memory_;
  fp::Element zero_, one_,
      r_squared_;  ///< Plain numbers: a product with the last two leaves or enters Montgomery form.
  fp::Elements scratch_;
  Queue<fp::Product> products_;
  Queue<fp::SumOfProducts> sums_;
};

}  // namespace csidh::sike
