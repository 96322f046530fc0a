// Carry chains in AArch64 assembly: compilers save and restore the carry between words, in place of using ADCS.
#include "lib/fp/portable.h"
#include "lib/fp/scalar.h"

namespace csidh::fp {
namespace {

// `multiply` puts half of a[index]·x in one temporary, while the last half, in the other, is added to `word`.
#define STEP(multiply, index, ahead, add, word, behind) \
  multiply " %[" #ahead "], %[a" #index "], %[x];" add " %[" #word "], %[" #word "], %[" #behind "];"

// out = a `instruction` b, two words at a time.
#define CARRY_CHAIN(instruction)                                                                           \
  ".set .Lat, 0; .rept %c[pairs]; ldp %[s], %[t], [%[a], .Lat]; ldp %[u], %[v], [%[b], .Lat];" instruction \
  " %[s], %[s], %[u];" instruction " %[t], %[t], %[v]; stp %[s], %[t], [%[out], .Lat]; .set .Lat, .Lat + 16; .endr;"

struct Armv8 {
  /// There is one carry flag, so the products' low halves make one chain, and their high halves a second.
  [[gnu::always_inline]] static std::uint64_t row(Window& w, const std::uint64_t* a, std::uint64_t x,
                                                  std::uint64_t addend) {
    std::uint64_t s = 0, t = 0, top = 0;
    // clang-format off
    asm("mul %[s], %[a0], %[x];"
        STEP("mul", 1, t, "adds", w0, s) STEP("mul", 2, s, "adcs", w1, t) STEP("mul", 3, t, "adcs", w2, s)
        STEP("mul", 4, s, "adcs", w3, t) STEP("mul", 5, t, "adcs", w4, s) STEP("mul", 6, s, "adcs", w5, t)
        STEP("mul", 7, t, "adcs", w6, s) STEP("umulh", 0, s, "adcs", w7, t)
        "adc %[top], xzr, xzr; adds %[w0], %[w0], %x[addend];"
        STEP("umulh", 1, t, "adcs", w1, s) STEP("umulh", 2, s, "adcs", w2, t) STEP("umulh", 3, t, "adcs", w3, s)
        STEP("umulh", 4, s, "adcs", w4, t) STEP("umulh", 5, t, "adcs", w5, s) STEP("umulh", 6, s, "adcs", w6, t)
        STEP("umulh", 7, t, "adcs", w7, s) "adc %[top], %[top], %[t]"
        : [w0] "+&r"(w[0]), [w1] "+&r"(w[1]), [w2] "+&r"(w[2]), [w3] "+&r"(w[3]), [w4] "+&r"(w[4]), [w5] "+&r"(w[5]),
          [w6] "+&r"(w[6]), [w7] "+&r"(w[7]), [s] "=&r"(s), [t] "=&r"(t), [top] "=&r"(top)
        : [a0] "r"(a[0]), [a1] "r"(a[1]), [a2] "r"(a[2]), [a3] "r"(a[3]), [a4] "r"(a[4]), [a5] "r"(a[5]),
          [a6] "r"(a[6]), [a7] "r"(a[7]), [x] "r"(x), [addend] "rZ"(addend)
        : "cc");
    // clang-format on
    const std::uint64_t lowest = w[0];
    w = {w[1], w[2], w[3], w[4], w[5], w[6], w[7], top};
    return lowest;
  }

  template <std::size_t kWords>
  [[gnu::always_inline]] static std::uint64_t add(std::uint64_t* out, const std::uint64_t* a, const std::uint64_t* b,
                                                  std::uint64_t carry) {
    std::uint64_t t = 0, u = 0, v = 0;
    asm volatile("cmp %[s], 1;" CARRY_CHAIN("adcs") "cset %[s], cs"
                 : [s] "+&r"(carry), [t] "=&r"(t), [u] "=&r"(u), [v] "=&r"(v)
                 : [out] "r"(out), [a] "r"(a), [b] "r"(b), [pairs] "i"(kWords / 2)
                 : "cc", "memory");
    return carry;
  }

  /// Here a set carry flag means that nothing was borrowed.
  template <std::size_t kWords>
  [[gnu::always_inline]] static std::uint64_t subtract(std::uint64_t* out, const std::uint64_t* a,
                                                       const std::uint64_t* b) {
    std::uint64_t borrow = 0, t = 0, u = 0, v = 0;
    asm volatile("cmp xzr, xzr;" CARRY_CHAIN("sbcs") "cset %[s], cc"
                 : [s] "=&r"(borrow), [t] "=&r"(t), [u] "=&r"(u), [v] "=&r"(v)
                 : [out] "r"(out), [a] "r"(a), [b] "r"(b), [pairs] "i"(kWords / 2)
                 : "cc", "memory");
    return borrow;
  }
};

}  // namespace

template <class Primes>
const Arithmetic& armv8_words(std::size_t prime) {
  return Primes::template arithmetic<ScalarArithmetic, Armv8>(prime);
}
template const Arithmetic& armv8_words<CSIDH_PRIMES>(std::size_t);

}  // namespace csidh::fp
