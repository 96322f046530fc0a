// The constant-time hex and base64 against ordinary ones.
#include "daemon/keyfile/digits.h"

#include <openssl/evp.h>

#include <cctype>

#include "tests/support/catch.h"
#include "tests/support/seeded_random.h"

using namespace csidh;
using namespace csidh::keyfile;

TEST_CASE("hex and base64 agree with the ordinary encoders, and read back") {
  test::SeededRandom random(1);
  for (std::size_t size = 1; size <= 260; ++size) {
    SecretBytes bytes(size);
    REQUIRE(random.fill(bytes));
    Bytes base64(2 * size + 4);
    base64.resize(EVP_EncodeBlock(base64.data(), bytes.data(), static_cast<int>(size)));

    CHECK(text_of(encode_hex(bytes)) == to_hex(bytes));
    CHECK(text_of(encode_base64(bytes)) == text_of(base64));
    CHECK(decode_hex(encode_hex(bytes)) == bytes);
    CHECK(decode_base64(base64) == bytes);
  }
}

TEST_CASE("no character but a digit is taken for one") {
  for (int character = 0; character < 256; ++character) {
    CAPTURE(character);
    const auto byte = static_cast<std::uint8_t>(character);
    const auto hex = decode_hex(Bytes{'1', byte});
    CHECK(hex.has_value() == (std::isxdigit(character) != 0));
    const auto base64 = decode_base64(Bytes{'A', byte});
    CHECK(base64.has_value() ==
          (std::isalnum(character) != 0 || byte == '+' || byte == '/' || byte == '-' || byte == '_'));
  }
}
