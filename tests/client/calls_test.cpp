// Requests and replies, against protobuf bytes that are spelt out.
#include <random>

#include "lib/client/envelope.h"
#include "tests/support/catch.h"
#include "tests/support/data.h"

namespace csidh::client {

using test::from_hex;

TEST_CASE("each request has the bytes that the schema gives it") {
  const Bytes secret{0xaa}, peer{0xbb}, ciphertext{0xcc};
  const Key own{secret}, held{{}, "k"};
  const auto check = [](const Request& request, Call call, const char* hex) {
    CHECK(request.call == call);
    CHECK(to_hex(request.message) == hex);
  };
  check(generate_key_pair("s"), Call::generate_key_pair, "0a0173");
  check(get_public_key("s", own), Call::get_public_key, "0a01731201aa");
  check(get_public_key("", held), Call::get_public_key, "1a016b");
  check(derive("s", own, peer), Call::derive, "0a01731201aa2201bb");
  check(derive_batch(std::vector<Derivation>{{"", own, peer}, {"", held, peer}}), Call::derive_batch,
        "0a061201aa2201bb0a061a016b2201bb");
  check(validate("s", peer), Call::validate, "0a01731201bb");
  check(encapsulate("s", peer), Call::encapsulate, "0a01731201bb");
  check(decapsulate("s", own, peer, ciphertext), Call::decapsulate, "0a01731201aa2201bb2a01cc");
  check(decapsulate("", held, {}, ciphertext), Call::decapsulate, "1a016b2a01cc");
  check(get_status(), Call::get_status, "");
}

TEST_CASE("each reply is read") {
  const Bytes two_fields = from_hex("0a01aa120162");
  CHECK(to_hex(parse_key_pair(two_fields)->private_key) == "aa");
  CHECK(to_hex(parse_key_pair(two_fields)->public_key) == "62");
  CHECK(parse_public_key(two_fields)->suite == "b");
  CHECK(to_hex(*parse_shared_curve(two_fields)) == "aa");
  CHECK(to_hex(*parse_shared_secret(two_fields)) == "aa");
  CHECK(to_hex(parse_encapsulated(two_fields)->shared_secret) == "62");
  CHECK(parse_verdict(from_hex("0801"))->valid);
  CHECK(parse_verdict(from_hex("120152"))->reason == "R");

  const DaemonStatus status = *parse_status(from_hex("0a01621802200328044201734201747005880101"));
  CHECK(status.backend == "b");
  CHECK(status.suites == std::vector<std::string>{"s", "t"});
  CHECK(std::tuple(status.workers, status.batched_actions, status.single_actions, status.encapsulations) ==
        std::tuple(2U, 3U, 4U, 5U));
  CHECK(status.draining);

  const BatchResults results = *parse_batch_results(from_hex("0a030a01aa0a07120508031201520a00"));
  REQUIRE(results.size() == 3);
  CHECK(to_hex(*results[0]) == "aa");
  CHECK(results[1].error().code == Code::invalid_argument);
  CHECK(results[2].error().reason == "BAD_REPLY");
}

TEST_CASE("an empty reply is never taken for a key") {
  CHECK(parse_key_pair({}).error().reason == "BAD_REPLY");
  CHECK(parse_public_key({}).error().reason == "BAD_REPLY");
  CHECK(parse_shared_curve({}).error().reason == "BAD_REPLY");
  CHECK(parse_shared_secret({}).error().reason == "BAD_REPLY");
  CHECK(parse_encapsulated(from_hex("0a01aa")).error().reason == "BAD_REPLY");
  CHECK_FALSE(parse_verdict({})->valid);
}

TEST_CASE("the daemon's error is fit to print, and never a success") {
  const Error error = daemon_error(0, "A\nB", "\x1b[2J" + std::string(1021, 'x'));
  CHECK(error.code == Code::unknown);
  CHECK(error.reason == "A?B");
  CHECK(error.message == "?[2J" + std::string(1020, 'x'));
  CHECK(daemon_error(3, std::string(65, 'R'), "").reason == std::string(64, 'R'));
}

TEST_CASE("a garbled reply is read or refused, and nothing worse") {
  std::mt19937 random(5);
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    Bytes bytes = from_hex(round % 2 == 0 ? "0a030a01aa0a07120508031201520a00" : "0801120508031201521a030a01aa");
    for (int flips = round % 4; flips >= 0; --flips) bytes[random() % bytes.size()] ^= 1 << random() % 8;
    bytes.resize(bytes.size() - random() % 3);
    const auto check = [&](const auto& result) {
      if (result) return;
      ++refused;
      if (result.error().code == Code::ok) FAIL(to_hex(bytes));
    };
    check(unseal(bytes));
    check(parse_batch_results(bytes));
    check(parse_key_pair(bytes));
    check(parse_status(bytes));
    check(parse_verdict(bytes));
  }
  CHECK(refused > 5000);
}

}  // namespace csidh::client
