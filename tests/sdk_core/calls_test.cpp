// Requests and replies, against protobuf bytes that are spelt out.
#include <random>

#include "sdk/core/envelope.h"
#include "tests/support/catch.h"
#include "tests/support/data.h"

namespace csidh::sdk {

namespace {

using test::from_hex;
using Kind = Operation::Kind;

const Suite* const kSuite = &suites().front();
const std::string kKeyHex = "01" + std::string(146, '0'), kCurveHex(128, '7'), kSecretHex(64, '5');

/// The operation after this reply, with the error of either.
Operation replied(Kind kind, const std::string& hex) {
  Operation operation{.kind = kind, .suite = kind == Kind::get_public_key ? nullptr : kSuite, .peer = Bytes(64)};
  if (const Status read = read_reply(from_hex(hex), std::array{&operation}); !read) operation.error = read.error();
  return operation;
}

}  // namespace

TEST_CASE("each request has the bytes that the schema gives it") {
  const auto key = *PrivateKey::parse(*kSuite, from_hex(kKeyHex));
  const std::string suite = "0a09" + to_hex(bytes_of("csidh-512")), own = suite + "124a" + kKeyHex;
  const auto check = [](Operation operation, Call call, const std::string& hex) {
    const Request request = request_for(std::array{&operation});
    CHECK(request.call == call);
    CHECK(to_hex(request.message) == hex);
  };
  check({Kind::generate_key_pair, kSuite}, Call::generate_key_pair, suite);
  check({Kind::get_public_key, kSuite, key}, Call::get_public_key, own);
  check({Kind::get_public_key, nullptr, {}, "k"}, Call::get_public_key, "1a016b");
  check({Kind::derive, kSuite, key, "", {0xbb}}, Call::derive, own + "2201bb");
  check({Kind::validate, kSuite, {}, "", {0xbb}}, Call::validate, suite + "1201bb");
  check({Kind::encapsulate, kSuite, {}, "", {0xbb}}, Call::encapsulate, suite + "1201bb");
  check({Kind::decapsulate, kSuite, key, "", {0xcc}, {0xbb}}, Call::decapsulate, own + "2201bb2a01cc");
  check({Kind::decapsulate, nullptr, {}, "k", {0xcc}}, Call::decapsulate, "1a016b2a01cc");

  Operation first{Kind::derive, kSuite, key, "", {0xbb}}, second{Kind::derive, nullptr, {}, "k", {0xbb}};
  const Request batch = request_for(std::array{&first, &second});
  CHECK(batch.call == Call::derive_batch);
  CHECK(to_hex(batch.message) == "0a5a" + own + "2201bb0a061a016b2201bb");
}

TEST_CASE("each reply is read") {
  const Operation pair = replied(Kind::generate_key_pair, "0a4a" + kKeyHex + "1240" + kCurveHex);
  CHECK(std::pair(to_hex(pair.key.value().encode()), to_hex(pair.public_key)) == std::pair(kKeyHex, kCurveHex));
  CHECK(replied(Kind::get_public_key, "0a40" + kCurveHex + "1209" + to_hex(bytes_of("ctidh-511"))).suite->name ==
        "ctidh-511");
  CHECK(to_hex(replied(Kind::derive, "0a40" + kCurveHex).secret) == kCurveHex);
  CHECK(to_hex(replied(Kind::decapsulate, "0a20" + kSecretHex).secret) == kSecretHex);
  const Operation sent = replied(Kind::encapsulate, "0a40" + kCurveHex + "1220" + kSecretHex);
  CHECK(std::pair(to_hex(sent.public_key), to_hex(sent.secret)) == std::pair(kCurveHex, kSecretHex));
  CHECK_FALSE(replied(Kind::validate, "0801").error);
  CHECK(replied(Kind::validate, "1208" + to_hex(bytes_of("SINGULAR"))).error.value().reason == Reason::singular);

  const DaemonStatus status = *parse_status(from_hex("0a01621802200328044201734201747005880101"));
  CHECK(status.backend == "b");
  CHECK(status.suites == std::vector<std::string>{"s", "t"});
  CHECK(std::tuple(status.workers, status.batched_actions, status.single_actions, status.encapsulations) ==
        std::tuple(2U, 3U, 4U, 5U));
  CHECK(status.draining);

  Operation good{.kind = Kind::derive, .peer = Bytes(1)}, refused = good, garbled = good;
  const Bytes results = from_hex("0a030a01aa0a07120508031201520a00");
  CHECK(read_reply(results, std::array{&good, &refused}).error().reason == Reason::bad_reply);
  REQUIRE(read_reply(results, std::array{&good, &refused, &garbled}));
  CHECK(to_hex(good.secret) == "aa");
  CHECK(refused.error.value().code == Code::invalid_argument);
  CHECK(garbled.error.value().reason == Reason::bad_reply);
}

TEST_CASE("an empty or short reply is never taken for a key") {
  for (const Kind kind :
       {Kind::generate_key_pair, Kind::get_public_key, Kind::derive, Kind::encapsulate, Kind::decapsulate}) {
    CHECK(replied(kind, "").error.value().reason == Reason::bad_reply);
    CHECK(replied(kind, "0a01aa").error.value().reason == Reason::bad_reply);
  }
  CHECK(replied(Kind::validate, "").error);
}

TEST_CASE("the daemon's error is fit to print, and never a success") {
  const Error error = daemon_error(0, "A\nB", "\x1b[2J" + std::string(1021, 'x'));
  CHECK(error.code == Code::unknown);
  CHECK(error.text() == "A?B: ?[2J" + std::string(1020, 'x'));
  CHECK(daemon_error(3, std::string(65, 'R'), "").text() == std::string(64, 'R') + ": ");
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
    Operation pair{Kind::generate_key_pair, kSuite}, verdict{Kind::validate}, derivation{Kind::derive};
    check(read_reply(bytes, std::array{&derivation, &derivation, &derivation}));
    check(read_reply(bytes, std::array{&pair}));
    check(parse_status(bytes));
    check(read_reply(bytes, std::array{&verdict}));
  }
  CHECK(refused > 5000);
}

}  // namespace csidh::sdk
