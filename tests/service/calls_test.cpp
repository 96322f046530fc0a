// Every call, through the real service with its threads and engine.
#include <poll.h>

#include "daemon/service/items.h"
#include "daemon/service/service.h"
#include "daemon/service/work.h"
#include "tests/service/messages.h"
#include "tests/support/data.h"
#include "tests/support/seeded_random.h"

namespace csidh::test {
namespace {

constexpr std::string_view kSuite = "ctidh-511";
const std::pair suite_field(1, bytes_of(kSuite));

class Daemon {
 public:
  Daemon() : service(*service::Service::create({.workers = 2, .key_pool = 2, .suites = {*find_suite(kSuite)}})) {}

  service::RequestId send(Call call, ByteView request) {
    service->submit(local_caller(), {++last_id_, call, request});
    return last_id_;
  }

  Result<SecretBytes> await(service::RequestId id) {
    while (!replies_.contains(id)) {
      pollfd watched{service->reply_descriptor(), POLLIN};
      REQUIRE(poll(&watched, 1, 120'000) == 1);
      for (service::Reply& reply : service->take_replies()) replies_.emplace(reply.id, std::move(reply.message));
    }
    return std::move(replies_.extract(id).mapped());
  }

  Result<SecretBytes> call(Call call, const std::vector<std::pair<int, ByteView>>& fields) {
    return await(send(call, message(fields)));
  }

  std::unique_ptr<service::Service> service;

 private:
  service::RequestId last_id_ = 0;
  std::map<service::RequestId, Result<SecretBytes>> replies_;
};

const Vectors& known() {
  static const Vectors kVectors = vectors_of(kSuite);
  return kVectors;
}

PrivateKey known_key(std::size_t index) {
  return *PrivateKey::parse(**find_suite(kSuite), known().exchanges.at(index).private_key);
}

std::string text_field(ByteView bytes, int number) { return std::string(text_of(field(bytes, number))); }

}  // namespace

TEST_CASE("each call gives the known answer, with the key in the request or held") {
  const Exchange& known_one = known().exchanges.front();
  Daemon daemon;
  REQUIRE(daemon.service->hold_keys({{"k", known_key(0)}}));
  const auto key =
      GENERATE_REF(std::pair(2, ByteView(known().exchanges.front().private_key)), std::pair(3, bytes_of("k")));

  CHECK(field(daemon.call(Call::decapsulate,
                          {suite_field, key, {4, known_one.public_key}, {5, known_one.peer_public_key}}),
              1) == known_one.kem_secret);
  const auto public_key = daemon.call(Call::get_public_key, {suite_field, key});
  CHECK(field(public_key, 1) == known_one.public_key);
  CHECK(text_field(*public_key, 2) == kSuite);
  CHECK(field(daemon.call(Call::derive, {suite_field, key, {4, known_one.peer_public_key}}), 1) ==
        known_one.shared_curve);
}

TEST_CASE("a generated key pair decapsulates what was encapsulated to it") {
  Daemon daemon;
  const auto pair = daemon.call(Call::generate_key_pair, {suite_field});
  const Bytes private_key = field(pair, 1), public_key = field(pair, 2);
  CHECK(field(daemon.call(Call::validate, {suite_field, {2, public_key}}), 1) == Bytes{1});
  for (int round = 0; round < 3; ++round) {
    const auto sealed = daemon.call(Call::encapsulate, {suite_field, {2, public_key}});
    const auto opened =
        daemon.call(Call::decapsulate, {suite_field, {2, private_key}, {4, public_key}, {5, field(sealed, 1)}});
    CHECK(field(sealed, 2).size() == 32);
    CHECK(field(opened, 1) == field(sealed, 2));
  }
}

TEST_CASE("each bad key gets its reason, and fails only its own entry of a DeriveBatch") {
  const Exchange& good = known().exchanges.front();
  Daemon daemon;
  std::vector<Bytes> requests;
  std::vector<std::string> expected;
  const auto add = [&](ByteView key, ByteView peer, const std::string& answer) {
    requests.push_back(message({suite_field, {2, key}, {4, peer}}));
    expected.push_back(answer);
  };
  for (const RefusedKey& bad : known().refused_public_keys) {
    add(good.private_key, bad.key, bad.reason);
    const Exchange& between = known().exchanges[requests.size() / 2 % known().exchanges.size()];
    add(between.private_key, between.peer_public_key, to_hex(between.shared_curve));

    const auto verdict = daemon.call(Call::validate, {suite_field, {2, bad.key}});
    CHECK(field(verdict, 1).empty());
    CHECK(text_field(*verdict, 2) == bad.reason);
    CHECK(outcome(daemon.call(Call::encapsulate, {suite_field, {2, bad.key}})) == "INVALID_ARGUMENT " + bad.reason);
  }
  for (const RefusedKey& bad : known().refused_private_keys) add(bad.key, good.peer_public_key, bad.reason);

  std::vector<std::pair<int, ByteView>> entries;
  for (const Bytes& request : requests) entries.emplace_back(1, request);
  std::vector<std::string> answers;
  for (const auto& [number, result] : fields_of(*daemon.call(Call::derive_batch, entries))) {
    answers.push_back(to_hex(field(result, 1)) + text_field(field(result, 2), 2));
  }
  CHECK(answers == expected);
}

TEST_CASE("a request that cannot be served is refused with its cause") {
  const Exchange& good = known().exchanges.front();
  Daemon daemon;
  REQUIRE(daemon.service->hold_keys({{"k", known_key(0)}}));
  const auto refusal = [&](Call call, const std::vector<std::pair<int, ByteView>>& fields) {
    return outcome(daemon.call(call, fields));
  };
  using namespace std::string_view_literals;
  CHECK(refusal(Call::validate, {{1, bytes_of("rsa")}}) == "INVALID_ARGUMENT UNKNOWN_SUITE");
  CHECK(refusal(Call::generate_key_pair, {}) == "INVALID_ARGUMENT UNKNOWN_SUITE");
  CHECK(refusal(Call::generate_key_pair, {{1, bytes_of("ctidh-511\0x"sv)}}) == "INVALID_ARGUMENT UNKNOWN_SUITE");
  CHECK(refusal(Call::get_public_key, {{3, bytes_of("k\0x"sv)}}) == "NOT_FOUND UNKNOWN_KEY");
  CHECK(refusal(Call::get_public_key, {suite_field}) == "INVALID_ARGUMENT WRONG_LENGTH");
  CHECK(refusal(Call::decapsulate, {suite_field, {2, good.private_key}, {5, good.peer_public_key}}) ==
        "INVALID_ARGUMENT WRONG_LENGTH");
  CHECK(outcome(daemon.await(daemon.send(Call::derive, Bytes{0x0a, 0x7f}))) == "INVALID_ARGUMENT MALFORMED_MESSAGE");

  const auto empty_fields = [](int number, std::size_t count) {
    return std::vector<std::pair<int, ByteView>>(count, {number, {}});
  };
  CHECK(refusal(Call::derive_batch, {}) == "OK");
  CHECK(refusal(Call::derive_batch, empty_fields(1, 1024)) == "OK");
  CHECK(refusal(Call::derive_batch, empty_fields(1, 1025)) == "INVALID_ARGUMENT BATCH_TOO_LARGE");
  CHECK(refusal(Call::get_status, empty_fields(9, 8192)) == "OK");
  CHECK(refusal(Call::get_status, empty_fields(9, 8193)) == "INVALID_ARGUMENT MALFORMED_MESSAGE");
  CHECK(refusal(Call::derive_batch, {{1, message(empty_fields(9, 8191))}}) == "OK");
  CHECK(refusal(Call::derive_batch, {{1, message(empty_fields(9, 8192))}}) == "INVALID_ARGUMENT BATCH_TOO_LARGE");
}

TEST_CASE("a suite that contradicts a held key's own is refused") {
  const std::array served{*find_suite(kSuite), &suites().front()};
  const auto keyring = *service::Keyring::create({{"k", known_key(0)}}, served);
  const Bytes request = message({{1, bytes_of(suites().front().name)}, {3, bytes_of("k")}});
  CHECK(read_items(Call::get_public_key, request, local_caller(), keyring, served)->front().error.value().reason ==
        Reason::wrong_suite);
}

TEST_CASE("a damaged request is refused, or read as keys of the right size") {
  const Exchange& good = known().exchanges.front();
  const Bytes entry = message({suite_field, {2, good.private_key}, {4, good.peer_public_key}});
  const std::array served{*find_suite(kSuite)};
  std::mt19937 dice(1);
  for (int round = 0; round < 5000; ++round) {
    Bytes request = message({{1, entry}, {1, entry}});
    for (int damage = 0; damage < 3; ++damage) request[dice() % (round % 2 == 0 ? 20 : request.size())] = dice();
    if (round % 5 == 0) request.resize(dice() % request.size());
    const auto items = service::read_items(Call::derive_batch, request, local_caller(), {}, served);
    if (!items) {
      REQUIRE(items.error().code == Code::invalid_argument);
      continue;
    }
    for (const service::Item& item : *items) REQUIRE((item.error || (item.key && item.peer.size() == 64)));
  }
}

TEST_CASE("a reload spares accepted requests, and a bad one changes nothing") {
  Daemon daemon;
  const Bytes request = message({{3, bytes_of("k")}});
  REQUIRE(daemon.service->hold_keys({{"k", known_key(0)}}));
  const auto before = daemon.send(Call::get_public_key, request);
  REQUIRE(daemon.service->hold_keys({{"k", known_key(1)}}));
  REQUIRE_FALSE(daemon.service->hold_keys({{"k", known_key(2)}, {"k", known_key(2)}}));
  const auto after = daemon.send(Call::get_public_key, request);
  CHECK(field(daemon.await(before), 1) == known().exchanges[0].public_key);
  CHECK(field(daemon.await(after), 1) == known().exchanges[1].public_key);
}

TEST_CASE("shutdown fails readiness first, then refuses new requests and finishes the rest") {
  Daemon daemon;
  daemon.service->fail_readiness();
  CHECK_FALSE(daemon.service->ready());
  const auto accepted = daemon.send(Call::generate_key_pair, message({suite_field}));
  daemon.service->drain();
  CHECK_FALSE(daemon.service->drained());
  CHECK(outcome(daemon.call(Call::generate_key_pair, {suite_field})) == "UNAVAILABLE SHUTTING_DOWN");
  CHECK(outcome(daemon.await(accepted)) == "OK");
  CHECK(daemon.service->drained());
}

TEST_CASE("only a worker that has work can be stuck") {
  Daemon daemon;
  CHECK_FALSE(daemon.service->worker_stuck({}));
  bool seen_in_a_step = false;
  for (int round = 0; round < 100 && !seen_in_a_step; ++round) {
    const auto id = daemon.send(Call::generate_key_pair, message({suite_field}));
    for (pollfd watched{daemon.service->reply_descriptor(), POLLIN}; poll(&watched, 1, 1) == 0;) {
      seen_in_a_step |= daemon.service->worker_stuck({});
      REQUIRE_FALSE(daemon.service->worker_stuck(std::chrono::minutes(1)));
    }
    REQUIRE(daemon.await(id));
  }
  CHECK(seen_in_a_step);
  CHECK_FALSE(daemon.service->worker_stuck({}));
}

TEST_CASE("when randomness or memory runs out, work fails and gives neither key nor result") {
  struct Exhausted final : Random {
    Status fill(std::span<std::uint8_t> /*out*/) override { throw std::bad_alloc(); }
  } no_memory;
  SeededRandom no_randomness(1);
  no_randomness.fail_after(0);
  const bool is_memory = GENERATE(false, true);

  const Suite* suite = *find_suite(kSuite);
  service::Work work{GENERATE(service::Work::Stage::check, service::Work::Stage::act), suite};
  const bool draws_key = work.stage == service::Work::Stage::check;
  work.operations.push_back({Operation::Kind::get_public_key, suite});
  if (!draws_key) work.operations[0].key = known_key(0);
  perform(work, *Engine::create(), is_memory ? static_cast<Random&>(no_memory) : no_randomness, [] { return false; });
  CHECK(work.done);
  CHECK(work.failure.value().reason == (is_memory ? Reason::out_of_memory : Reason::randomness_failed));
  CHECK(work.operations[0].key.has_value() != draws_key);
  CHECK(work.operations[0].public_key.empty());
}

}  // namespace csidh::test
