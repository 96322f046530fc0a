// Reading, checking and drawing private keys.
#include <map>

#include "daemon/groupaction/key_space.h"
#include "tests/groupaction/helpers.h"

namespace csidh::test {
namespace {

/// After 60 draws for each possibility.
void check_uniform(const auto& counts, std::size_t possibilities) {
  REQUIRE(counts.size() == possibilities);
  double chi_squared = 0;
  for (const auto& [exponents, count] : counts) chi_squared += (count - 60.0) * (count - 60.0) / 60;
  const auto freedom = static_cast<double>(possibilities - 1);
  CHECK(chi_squared < freedom + 4 * std::sqrt(2 * freedom));
}

}  // namespace

TEST_CASE("each refused private key gets its reason, and the others encode as they came") {
  for (const Suite& suite : all_suites()) {
    const Vectors vectors = vectors_of(suite.name);
    for (const RefusedKey& refused : vectors.refused_private_keys) {
      CAPTURE(suite.name, refused.note);
      CHECK(reason_of(PrivateKey::parse(suite, refused.key)) == refused.reason);
    }
    for (const Exchange& exchange : vectors.exchanges) {
      CHECK(to_hex(PrivateKey::parse(suite, exchange.private_key)->encode()) == to_hex(exchange.private_key));
    }
  }
}

TEST_CASE("the reference suite also reads a byte for each prime") {
  const Suite& suite = suite_named("csidh-512-ref");
  const PrivateKey key = *PrivateKey::parse(suite, vectors_of(suite.name).exchanges[0].private_key);
  const Bytes unpacked(key.exponents().begin(), key.exponents().end());
  CHECK(PrivateKey::parse(suite, unpacked)->encode() == key.encode());
}

TEST_CASE("generated keys lie in their key space, and reach both signs of every prime") {
  SeededRandom random(12);
  for (const Suite& suite : all_suites()) {
    std::vector<unsigned> signs(suite.field->primes.size());
    for (int i = 0; i < 400; ++i) {
      const PrivateKey key = *PrivateKey::generate(suite, random);
      REQUIRE(PrivateKey::parse(suite, key.encode()));
      for (std::size_t prime = 0; prime < signs.size(); ++prime) {
        signs[prime] |= (key.exponents()[prime] > 0 ? 1 : 0) | (key.exponents()[prime] < 0 ? 2 : 0);
      }
    }
    std::vector<unsigned> expected;
    for (const Group& group : suite.groups) expected.insert(expected.end(), group.size, group.bound > 0 ? 3 : 0);
    CHECK(signs == expected);
  }
}

TEST_CASE("single-use keys lie in their key space, and seldom in the suite's own") {
  SeededRandom random(27);
  for (const Suite& suite : key_spaces().subspan(suites().size())) {
    int in_own = 0;
    for (int i = 0; i < 200; ++i) {
      const SecretBytes key = PrivateKey::generate(suite, random)->encode();
      REQUIRE(PrivateKey::parse(suite, key));
      in_own += PrivateKey::parse(suites()[suite.index()], key) ? 1 : 0;
    }
    CHECK(in_own < 20);
  }
}

TEST_CASE("keys of overlapping windows are uniform") {
  const Group groups[] = {{2, 1}, {3, 2, 1}};
  const Suite suite{.field = fields().data(), .groups = groups};
  const std::size_t possibilities = groupaction::KeySpace(suite).size()[0] - 1;  // The zero key is refused.
  SeededRandom random(28);
  std::map<SecretBytes, int> counts;
  for (std::size_t drawn = 0; drawn < 60 * possibilities;) {
    if (const auto key = PrivateKey::generate(suite, random)) {
      ++counts[key->encode()];
      ++drawn;
    }
  }
  check_uniform(counts, possibilities);
}

TEST_CASE("a group's exponents are uniform") {
  const auto [name, possibilities] = GENERATE(table<const char*, std::size_t>(
      {{"csidh-512", 11}, {"csidh-512-df", 14}, {"ctidh-511", 85}, {"ctidh-2048", 19}}));
  const Suite& suite = suite_named(name);
  SeededRandom random(13);
  std::map<std::vector<std::int8_t>, int> counts;
  for (std::size_t i = 0; i < 60 * possibilities; ++i) {
    const PrivateKey key = *PrivateKey::generate(suite, random);
    ++counts[{key.exponents().begin(), key.exponents().begin() + suite.groups[0].size}];
  }
  check_uniform(counts, possibilities);
}

}  // namespace csidh::test
