// Carry chains in x86-64 assembly: compilers cannot keep ADCX's and ADOX's two chains apart.
#include "lib/fp/portable.h"
#include "lib/fp/scalar.h"

namespace csidh::fp {
namespace {

// Adds a[index]·rdx: its low word to `low` on the carry chain, its high word to `high` on the overflow chain.
#define MULTIPLY_ADD(index, low, high)                                                                                \
  ".if " #index " >= %c[first]; mulx 8*" #index "(%[a]), %[lo], %[hi]; adcx %[lo], %[" #low "]; adox %[hi], %[" #high \
  "]; .endif;"

// out = a `instruction` b, word by word.
#define CARRY_CHAIN(instruction)                                         \
  ".set .Lat, 0; .rept %c[words]; mov .Lat(%[a]), %[word]; " instruction \
  " .Lat(%[b]), %[word];"                                                \
  "mov %[word], .Lat(%[out]); .set .Lat, .Lat + 8; .endr;"

struct Mulx {
  template <std::size_t kFirst>
  [[gnu::always_inline]] static std::uint64_t row(Window& w, const std::uint64_t* a, std::uint64_t x,
                                                  std::uint64_t addend) {
    std::uint64_t low = 0, high = addend;
    // clang-format off
    asm("xor %k[lo], %k[lo]; .if %c[first] == 0; adox %[hi], %[w0]; .endif;"
        MULTIPLY_ADD(0, w0, w1) MULTIPLY_ADD(1, w1, w2) MULTIPLY_ADD(2, w2, w3) MULTIPLY_ADD(3, w3, w4)
        MULTIPLY_ADD(4, w4, w5) MULTIPLY_ADD(5, w5, w6) MULTIPLY_ADD(6, w6, w7)
        "mulx 56(%[a]), %[lo], %[hi]; adcx %[lo], %[w7]; mov $0, %k[lo]; adox %[lo], %[hi]; adcx %[lo], %[hi]"
        : [w0] "+&r"(w[0]), [w1] "+&r"(w[1]), [w2] "+&r"(w[2]), [w3] "+&r"(w[3]), [w4] "+&r"(w[4]), [w5] "+&r"(w[5]),
          [w6] "+&r"(w[6]), [w7] "+&r"(w[7]), [lo] "=&r"(low), [hi] "+&r"(high)
        : [a] "r"(a), "d"(x), [first] "i"(kFirst)
        : "cc", "memory");
    // clang-format on
    const std::uint64_t lowest = w[0];
    w = {w[1], w[2], w[3], w[4], w[5], w[6], w[7], high};
    return lowest;
  }

  /// Doubles on the carry chain, and adds on the overflow chain.
  template <std::size_t kWords>
  [[gnu::always_inline]] static void double_and_add_squares(std::uint64_t* wide, const std::uint64_t* a) {
    std::uint64_t low = 0, high = 0, word = 0;
    asm volatile(
        "xor %k[lo], %k[lo]; .set .Lat, 0; .rept %c[words]; mov .Lat(%[a]), %%rdx; mulx %%rdx, %[lo], %[hi];"
        "mov 2*.Lat(%[wide]), %[word]; adcx %[word], %[word]; adox %[lo], %[word]; mov %[word], 2*.Lat(%[wide]);"
        "mov 2*.Lat+8(%[wide]), %[word]; adcx %[word], %[word]; adox %[hi], %[word]; mov %[word], 2*.Lat+8(%[wide]);"
        ".set .Lat, .Lat + 8; .endr"
        : [lo] "=&r"(low), [hi] "=&r"(high), [word] "=&r"(word)
        : [wide] "r"(wide), [a] "r"(a), [words] "i"(kWords)
        : "rdx", "cc", "memory");
  }

  template <std::size_t kWords>
  [[gnu::always_inline]] static std::uint64_t add(std::uint64_t* out, const std::uint64_t* a, const std::uint64_t* b,
                                                  std::uint64_t carry) {
    asm volatile("neg %[word];" CARRY_CHAIN("adc") "mov $0, %k[word]; adc $0, %k[word]"
                 : [word] "+&r"(carry)
                 : [out] "r"(out), [a] "r"(a), [b] "r"(b), [words] "i"(kWords)
                 : "cc", "memory");
    return carry;
  }

  template <std::size_t kWords>
  [[gnu::always_inline]] static std::uint64_t subtract(std::uint64_t* out, const std::uint64_t* a,
                                                       const std::uint64_t* b) {
    std::uint64_t borrow = 0;
    asm volatile("xor %k[word], %k[word];" CARRY_CHAIN("sbb") "mov $0, %k[word]; adc $0, %k[word]"
                 : [word] "=&r"(borrow)
                 : [out] "r"(out), [a] "r"(a), [b] "r"(b), [words] "i"(kWords)
                 : "cc", "memory");
    return borrow;
  }
};

}  // namespace

template <class Primes>
const Arithmetic& mulx_words(std::size_t prime) {
  return Primes::template arithmetic<ScalarArithmetic, Mulx>(prime);
}
template const Arithmetic& mulx_words<CSIDH_PRIMES>(std::size_t);

}  // namespace csidh::fp
