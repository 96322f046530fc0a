// Carry chains in plain C++.
#include "lib/fp/portable.h"
#include "lib/fp/scalar.h"

namespace csidh::fp {
namespace {

struct Plain {
  template <std::size_t kFirst>
  [[gnu::always_inline]] static std::uint64_t row(Window& window, const std::uint64_t* a, std::uint64_t x,
                                                  std::uint64_t addend) {
    DoubleWord column = DoubleWord{kFirst == 0 ? a[0] : 0} * x + window[0] + addend;
    const auto lowest = static_cast<std::uint64_t>(column);
#pragma GCC unroll 8
    for (std::size_t i = 1; i < window.size(); ++i) {
      column = DoubleWord{kFirst <= i ? a[i] : 0} * x + window[i] + static_cast<std::uint64_t>(column >> 64);
      window[i - 1] = static_cast<std::uint64_t>(column);
    }
    window.back() = static_cast<std::uint64_t>(column >> 64);
    return lowest;
  }

  template <std::size_t kWords>
  static void double_and_add_squares(std::uint64_t* wide, const std::uint64_t* a) {
    DoubleWord column = 0;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < 2 * kWords; ++i, column >>= 64) {
      const DoubleWord square = DoubleWord{a[i / 2]} * a[i / 2];
      column += 2 * DoubleWord{wide[i]} + static_cast<std::uint64_t>(square >> i % 2 * 64);
      wide[i] = static_cast<std::uint64_t>(column);
    }
  }

  template <std::size_t kWords>
  static std::uint64_t add(std::uint64_t* out, const std::uint64_t* a, const std::uint64_t* b, std::uint64_t carry) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kWords; ++i) {
      const DoubleWord sum = DoubleWord{a[i]} + b[i] + carry;
      out[i] = static_cast<std::uint64_t>(sum);
      carry = static_cast<std::uint64_t>(sum >> 64);
    }
    return carry;
  }

  template <std::size_t kWords>
  static std::uint64_t subtract(std::uint64_t* out, const std::uint64_t* a, const std::uint64_t* b) {
    return subtract_words(out, a, b, kWords);
  }
};

}  // namespace

template <class Primes>
const Arithmetic& plain_words(std::size_t prime) {
  return Primes::template arithmetic<ScalarArithmetic, Plain>(prime);
}
template const Arithmetic& plain_words<CSIDH_PRIMES>(std::size_t);

}  // namespace csidh::fp
