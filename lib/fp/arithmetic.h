// The interface between the engine and every field backend.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "lib/base/mask.h"

namespace csidh::fp {

/// A reference to one field element in each lane, in a layout that only the backend knows.
struct Element {
  std::uint64_t* words;
};

/// Evenly spaced elements.
struct Elements {
  std::uint64_t* first;
  std::ptrdiff_t stride;

  Element operator[](std::size_t index) const { return {first + static_cast<std::ptrdiff_t>(index) * stride}; }
  /// The elements at `start`, `start + step` and so on.
  [[nodiscard]] Elements from(std::size_t start, std::ptrdiff_t step = 1) const {
    return {(*this)[start].words, stride * step};
  }
};

/// out = a·b. It is a squaring, and cheaper, if `a` and `b` are the same element.
struct Product {
  Element out, a, b;
};

/// out = Σ a[i]·b[i] for i < terms, with one reduction.
struct SumOfProducts {
  Element out;
  Elements a, b;
  std::size_t terms;
};

inline constexpr std::size_t kElementAlignment = 64;

// Additions need not reduce, so each element has a *weight* that bounds its size. What `load` and the products give
// has weight 1. A sum has the sum of the weights. A difference has the minuend's weight plus 2, since it adds a
// multiple of p that is larger than any subtrahend. Each backend derives from these limits that it has room, and
// tests/groupaction/contract_test.cpp checks that the engine keeps them.
inline constexpr unsigned kMaxWeight = 8;            ///< The most that radix 2^48 leaves room for; see paired.h.
inline constexpr unsigned kMaxSubtrahendWeight = 2;  ///< So a sum of two products can be subtracted.
/// For the sum over all terms of weight(a)·weight(b). The most that p512's nine spare bits allow; see sliced.h.
inline constexpr unsigned kMaxProductWeight = 128;
inline constexpr std::size_t kMaxTerms =
    32;  ///< A longer sum would save little, and paired.h has its terms on the stack.

/// The bits that R must have beyond p's, so that R ≥ 4·kMaxProductWeight·p.
inline constexpr std::size_t kHeadroomBits = 9;
static_assert(1U << kHeadroomBits == 4 * kMaxProductWeight);

constexpr std::size_t divide_up(std::size_t a, std::size_t b) { return (a + b - 1) / b; }

/// Arithmetic modulo one prime, in constant time, on one to eight lanes.
///
/// A product is Montgomery's: a·b/R, where R is the backend's own power of 4, and so a square. `load` and `store` do
/// not convert, which callers can afford because they work with ratios. An output may be the same element as an input
/// of its own operation.
class Arithmetic {
 public:
  const std::size_t lanes;
  const std::size_t element_words;  ///< A multiple of the alignment.

  /// `value` is below p, in as many 64-bit words as p has. The other lanes keep their values.
  virtual void load(Element out, std::size_t lane, const std::uint64_t* value) const = 0;
  /// Needs weight 1. Gives a value below p.
  virtual void store(std::uint64_t* value, Element a, std::size_t lane) const = 0;
  /// Needs weight 1. Bits past the last lane mean nothing.
  [[nodiscard]] virtual LaneMask is_zero(Element a) const = 0;

  virtual void copy(Element out, Element a) const = 0;
  virtual void copy_if(LaneMask condition, Element out, Element a) const = 0;
  virtual void swap_if(LaneMask condition, Element a, Element b) const = 0;

  virtual void add(Element out, Element a, Element b) const = 0;
  virtual void subtract(Element out, Element a, Element b) const = 0;
  /// sum = a + b and difference = a − b.
  virtual void butterfly(Element sum, Element difference, Element a, Element b) const = 0;

  /// The entries are independent: none reads an earlier one's output. So a backend may run several at once.
  virtual void multiply(std::span<const Product> products) const = 0;
  virtual void multiply(std::span<const SumOfProducts> sums) const = 0;

 protected:
  constexpr Arithmetic(std::size_t lane_count, std::size_t words)
      : lanes(lane_count), element_words((words + 7) / 8 * 8) {}
  ~Arithmetic() = default;
};

}  // namespace csidh::fp
