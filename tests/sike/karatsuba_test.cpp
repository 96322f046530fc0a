// The AArch64 multipliers against BIGNUM.
#include "research/sike/karatsuba.h"

#include <random>

#include "tests/fp/big.h"
#include "tests/support/catch.h"

namespace csidh::sike {

TEMPLATE_TEST_CASE("both of Karatsuba's multipliers agree with BIGNUM", "", P503, P751, P964) {
  using test::Words;
  const fp::Arithmetic& arithmetic = *karatsuba_arithmetic(TestType::kBits, GENERATE(Units::mixed, Units::a64));
  const test::Modulus p(TestType::kValue);
  REQUIRE(p.is_prime());
  Words r(TestType::kWords + 1);
  r.back() = 1;

  // Words of all ones make both sums of halves carry, and fill the vectors' columns to the brim.
  std::mt19937_64 generator(1);
  const auto number = [&] {
    Words words(TestType::kWords);
    const std::uint64_t ones_in_four = generator() % 5;
    for (std::size_t i = 0; i < fp::divide_up(TestType::kBits, 64); ++i) {
      words[i] = generator() % 4 < ones_in_four ? ~std::uint64_t{0} : generator() % 4 == 0 ? 0 : generator();
    }
    words[TestType::kBits / 64] >>= 65 - TestType::kBits % 64;
    return generator() % 16 == 0 ? p.subtract({0}, {1}) : words;
  };
  for (int trial = 0; trial < 3000; ++trial) {
    Words a = number(), b = number(), out(a.size());
    arithmetic.multiply(std::array{fp::Product{{out.data()}, {a.data()}, {b.data()}}});
    REQUIRE(out == p.reduce(out));
    REQUIRE(p.multiply(out, r) == p.multiply(a, b));
  }
}

}  // namespace csidh::sike
