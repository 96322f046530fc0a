// The derived constants.
#include "tests/fp/big.h"
#include "tests/support/backends.h"
#include "tests/support/catch.h"

namespace csidh::test {

TEST_CASE("each modulus is prime, and its encoded one is the next power of 2^64") {
  for (const Field& field : all_fields()) {
    const Modulus p(field.modulus);
    CHECK(p.is_prime());
    Words power(field.modulus.size());
    power.push_back(1);
    CHECK(p.reduce(power) == Words(field.encoded_one.begin(), field.encoded_one.end()));
  }
}

}  // namespace csidh::test
