// Private keys alone. tests/e2e/test_python.py compares those of a stream with the oracle's and with highctidh's.
#include <algorithm>
#include <set>

#include "daemon/groupaction/suite.h"
#include "tests/sdk_c/helpers.h"
#include "tests/support/seeded_random.h"

namespace csidh::test {
namespace {

/// With a daemon that is not there, which these calls must not ask.
Context open_unreachable(const Suite& suite) {
  const std::string name(suite.name);
  const csidh_options options{.size = sizeof options, .suite = name.c_str(), .daemon = "unix:/nonexistent/csidhd"};
  csidh_context* context = nullptr;
  REQUIRE(csidh_open_with(&context, &options) == CSIDH_OK);
  return {context, csidh_close};
}

int read_random(void* random, std::uint8_t* bytes, std::size_t size) {
  return static_cast<Random*>(random)->fill({bytes, size}) ? 0 : 1;
}

}  // namespace

TEST_CASE("private keys are drawn and checked alone, in every suite") {
  for (const Suite& suite : suites()) {
    CAPTURE(suite.name);
    const Context context = open_unreachable(suite);
    SeededRandom random(1);
    std::set<Bytes> keys;
    for (int i = 0; i < 20; ++i) {
      Bytes key(suite.private_key_bytes());
      REQUIRE((i % 2 == 0 ? csidh_generate_private_key(context.get(), key.data(), key.size())
                          : csidh_private_key_from_stream(context.get(), read_random, &random, key.data(),
                                                          key.size())) == CSIDH_OK);
      CHECK(csidh_validate_private_key(context.get(), key.data(), key.size()) == CSIDH_OK);
      keys.insert(key);
    }
    CHECK(keys.size() == 20);
    for (const RefusedKey& bad : vectors_of(suite.name).refused_private_keys) {
      if (bad.key.empty()) continue;
      CHECK(csidh_status_name(csidh_validate_private_key(context.get(), bad.key.data(), bad.key.size())) == bad.reason);
    }
  }
}

TEST_CASE("a stream that fails or never yields a key is an error, and writes nothing") {
  csidh_stream* const fails = [](void*, std::uint8_t*, std::size_t) { return -1; };
  csidh_stream* const repeats = [](void* byte, std::uint8_t* bytes, std::size_t size) {
    std::fill_n(bytes, size, *static_cast<std::uint8_t*>(byte));
    return 0;
  };
  for (const Suite& suite : suites()) {
    CAPTURE(suite.name);
    const Context context = open_unreachable(suite);
    const Bytes before(suite.private_key_bytes(), 0xee);
    Bytes key = before;
    const auto draw = [&](csidh_stream* stream, std::uint8_t byte) {
      return csidh_private_key_from_stream(context.get(), stream, &byte, key.data(), key.size());
    };
    CHECK(draw(fails, 0) == CSIDH_RANDOMNESS_FAILED);
    CHECK(draw(repeats, 0) == CSIDH_RANDOMNESS_FAILED);
    if (suite.groups[0].size > 1) CHECK(draw(repeats, 0xff) == CSIDH_RANDOMNESS_FAILED);
    CHECK(draw(nullptr, 0) == CSIDH_BAD_ARGUMENT);
    CHECK(csidh_generate_private_key(context.get(), key.data(), key.size() - 1) == CSIDH_BAD_ARGUMENT);
    CHECK(key == before);
  }
}

}  // namespace csidh::test
