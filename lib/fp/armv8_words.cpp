// Carry chains in AArch64 assembly: compilers save and restore the carry between words, in place of using ADCS.
#include "lib/fp/portable.h"
#include "lib/fp/scalar.h"

namespace csidh::fp {
namespace {

// Puts a half of a[index]·x in a temporary.
#define HALF(multiply, index, out) ".if " #index " >= %c[first];" multiply " %[" #out "], %[a" #index "], %[x]; .endif;"

// Adds such a half to `word`. The low halves' chain starts at the first product, and the high halves' at the addend.
#define ADD(start, index, word, half)                                      \
  ".if " #index " == " start "; adds %[" #word "], %[" #word "], %[" #half \
  "];"                                                                     \
  ".elseif " #index " >= %c[first]; adcs %[" #word "], %[" #word "], %[" #half "]; .endif;"
#define LOW(index, word, half) ADD("%c[first]", index, word, half)
#define HIGH(index, word, half) ADD("-1", index, word, half)

// out = a `instruction` b, two words at a time. An offset reaches only 64 words, and then the pointers move on.
#define CARRY_CHAIN(instruction)                                                                             \
  ".set .Lat, 0; .rept %c[pairs]; .if .Lat == 512; .set .Lat, 0; add %[a], %[a], 512; add %[b], %[b], 512;"  \
  "add %[out], %[out], 512; .endif; ldp %[s], %[t], [%[a], .Lat]; ldp %[u], %[v], [%[b], .Lat];" instruction \
  " %[s], %[s], %[u];" instruction " %[t], %[t], %[v]; stp %[s], %[t], [%[out], .Lat]; .set .Lat, .Lat + 16; .endr;"

struct Armv8 {
  /// There is one carry flag, so the products' low halves make one chain, and their high halves a second.
  template <std::size_t kFirst>
  [[gnu::always_inline]] static std::uint64_t row(Window& w, const std::uint64_t* a, std::uint64_t x,
                                                  std::uint64_t addend) {
    std::uint64_t s = 0, t = 0, top = 0;
    // clang-format off
    asm(HALF("mul", 0, s)
        HALF("mul", 1, t) LOW(0, w0, s) HALF("mul", 2, s) LOW(1, w1, t) HALF("mul", 3, t) LOW(2, w2, s)
        HALF("mul", 4, s) LOW(3, w3, t) HALF("mul", 5, t) LOW(4, w4, s) HALF("mul", 6, s) LOW(5, w5, t)
        HALF("mul", 7, t) LOW(6, w6, s) HALF("umulh", 0, s) LOW(7, w7, t)
        "adc %[top], xzr, xzr; adds %[w0], %[w0], %x[addend];"
        HALF("umulh", 1, t) HIGH(0, w1, s) HALF("umulh", 2, s) HIGH(1, w2, t) HALF("umulh", 3, t) HIGH(2, w3, s)
        HALF("umulh", 4, s) HIGH(3, w4, t) HALF("umulh", 5, t) HIGH(4, w5, s) HALF("umulh", 6, s) HIGH(5, w6, t)
        HALF("umulh", 7, t) HIGH(6, w7, s) "adc %[top], %[top], %[t]"
        : [w0] "+&r"(w[0]), [w1] "+&r"(w[1]), [w2] "+&r"(w[2]), [w3] "+&r"(w[3]), [w4] "+&r"(w[4]), [w5] "+&r"(w[5]),
          [w6] "+&r"(w[6]), [w7] "+&r"(w[7]), [s] "=&r"(s), [t] "=&r"(t), [top] "=&r"(top)
        : [a0] "r"(a[0]), [a1] "r"(a[1]), [a2] "r"(a[2]), [a3] "r"(a[3]), [a4] "r"(a[4]), [a5] "r"(a[5]),
          [a6] "r"(a[6]), [a7] "r"(a[7]), [x] "r"(x), [addend] "rZ"(addend), [first] "i"(kFirst)
        : "cc");
    // clang-format on
    const std::uint64_t lowest = w[0];
    w = {w[1], w[2], w[3], w[4], w[5], w[6], w[7], top};
    return lowest;
  }

  /// Doubles by shifting, which leaves the carry flag to the addition.
  template <std::size_t kWords>
  [[gnu::always_inline]] static void double_and_add_squares(std::uint64_t* wide, const std::uint64_t* a) {
    std::uint64_t below = 0, low = 0, high = 0, s = 0, t = 0, u = 0;
    asm volatile(
        "cmn xzr, xzr; .rept %c[words]; ldr %[u], [%[a]], 8; mul %[lo], %[u], %[u]; umulh %[hi], %[u], %[u];"
        "ldr %[s], [%[wide]]; extr %[t], %[s], %[below], 63; ldr %[below], [%[wide], 8]; extr %[u], %[below], %[s], 63;"
        "adcs %[t], %[t], %[lo]; adcs %[u], %[u], %[hi]; stp %[t], %[u], [%[wide]], 16; .endr"
        : [wide] "+&r"(wide), [a] "+&r"(a), [below] "+&r"(below), [lo] "=&r"(low), [hi] "=&r"(high), [s] "=&r"(s),
          [t] "=&r"(t), [u] "=&r"(u)
        : [words] "i"(kWords)
        : "cc", "memory");
  }

  template <std::size_t kWords>
  [[gnu::always_inline]] static std::uint64_t add(std::uint64_t* out, const std::uint64_t* a, const std::uint64_t* b,
                                                  std::uint64_t carry) {
    std::uint64_t t = 0, u = 0, v = 0;
    asm volatile(
        "cmp %[s], 1;" CARRY_CHAIN("adcs") "cset %[s], cs"
        : [s] "+&r"(carry), [t] "=&r"(t), [u] "=&r"(u), [v] "=&r"(v), [out] "+&r"(out), [a] "+&r"(a), [b] "+&r"(b)
        : [pairs] "i"(kWords / 2)
        : "cc", "memory");
    return carry;
  }

  /// Here a set carry flag means that nothing was borrowed.
  template <std::size_t kWords>
  [[gnu::always_inline]] static std::uint64_t subtract(std::uint64_t* out, const std::uint64_t* a,
                                                       const std::uint64_t* b) {
    std::uint64_t borrow = 0, t = 0, u = 0, v = 0;
    asm volatile(
        "cmp xzr, xzr;" CARRY_CHAIN("sbcs") "cset %[s], cc"
        : [s] "=&r"(borrow), [t] "=&r"(t), [u] "=&r"(u), [v] "=&r"(v), [out] "+&r"(out), [a] "+&r"(a), [b] "+&r"(b)
        : [pairs] "i"(kWords / 2)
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
