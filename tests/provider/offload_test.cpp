// Failover between daemons, in simulated time.
#include "provider/offload.h"

#include "tests/sdk_core/fake_daemon.h"
#include "tests/support/catch.h"

namespace csidh::provider {
namespace {

using namespace std::chrono_literals;

struct TwoDaemons {
  test::FakeDaemon first, second;
  std::vector<net::Address> addresses{first.address(), second.address()};
  std::array<Silence, 2> silence;
  GroupSettings group{"group", 1, *find_suite("ctidh-512"), 1s, 4s};
  Operation operation{.kind = Operation::Kind::encapsulate, .suite = group.suite, .peer = Bytes(64, 7)};
  Sleeper sleeper{SIZE_MAX};
  Offload offload{operation, group, addresses, silence, sleeper};
  net::Time now;

  bool waits() { return offload.advance(now).has_value(); }
  Error failure() {
    REQUIRE_FALSE(waits());
    return operation.error.value();
  }

  void is_served_by(test::FakeDaemon& daemon) {
    REQUIRE(waits());
    daemon.answer(daemon.accept().read().id, test::encapsulated(Bytes(64, 1), Bytes(32, 2)));
    REQUIRE_FALSE(waits());
    CHECK_FALSE(operation.error);
    CHECK(operation.public_key == Bytes(64, 1));
    CHECK(operation.secret == SecretBytes(32, 2));
  }

  void is_refused_by(test::FakeDaemon& daemon, const Error& error) {
    REQUIRE(waits());
    daemon.refuse(daemon.accept().read().id, error);
  }
};

}  // namespace

TEST_CASE_METHOD(TwoDaemons, "the first daemon is asked, and must answer before we give up") {
  CHECK(offload.advance(now).value().until == now + 1s);
  const test::SeenRequest request = first.accept().read();
  CHECK(request.call == Call::encapsulate);
  CHECK(request.message == sdk::request_for(std::array{&operation}).message);
  CHECK(request.timeout_ms == 900);
  CHECK_FALSE(second.has_caller());
}

TEST_CASE_METHOD(TwoDaemons, "the second daemon serves when the first fails") {
  SECTION("it is down") { first.stop_listening(); }
  SECTION("it is busy") { is_refused_by(first, {Code::resource_exhausted, ""}); }
  SECTION("it lacks the suite") { is_refused_by(first, {Reason::unknown_suite, ""}); }
  SECTION("it hangs") {
    REQUIRE(waits());
    now += 999ms;
    REQUIRE(waits());
    CHECK_FALSE(second.has_caller());
    now += 1ms;
  }
  SECTION("it answers wrongly") {
    const auto [id, ciphertext, secret] = GENERATE(table<int, int, int>({{1, 63, 32}, {1, 64, 33}, {2, 64, 32}}));
    REQUIRE(waits());
    first.accept().answer(id, test::encapsulated(Bytes(ciphertext), Bytes(secret)));
  }
  SECTION("it hangs up twice") {
    for (int attempt = 0; attempt < 2; ++attempt) {
      REQUIRE(waits());
      first.accept().hang_up();
    }
  }
  is_served_by(second);
}

TEST_CASE_METHOD(TwoDaemons, "a later daemon may be asked first, and the list then goes round") {
  Offload rotated(operation, group, addresses, silence, sleeper, 3);
  REQUIRE(rotated.advance(now));
  second.refuse(second.accept().read().id, {Reason::queue_full, ""});
  CHECK_FALSE(first.has_caller());
  REQUIRE(rotated.advance(now));
  CHECK(first.has_caller());
}

TEST_CASE_METHOD(TwoDaemons, "a daemon's successor on the same socket is tried") {
  is_refused_by(first, {Reason::shutting_down, ""});
  is_served_by(first);
}

TEST_CASE_METHOD(TwoDaemons, "a bad key is put to no other daemon") {
  is_refused_by(first, {Reason::not_supersingular, ""});
  CHECK(failure().reason == Reason::not_supersingular);
  CHECK_FALSE(second.has_caller());
}

TEST_CASE_METHOD(TwoDaemons, "one busy daemon makes the failure an overload") {
  is_refused_by(first, {GENERATE(Code::resource_exhausted, Code::deadline_exceeded), ""});
  second.stop_listening();
  CHECK(failure().code == Code::resource_exhausted);
}

TEST_CASE_METHOD(TwoDaemons, "the failure names every daemon's cause") {
  second.stop_listening();
  REQUIRE(waits());
  now += 1s;
  const Error error = failure();
  CHECK(error.code == Code::unavailable);
  CHECK(error.message == first.address().text() + ": TIMED_OUT: it did not answer in time; cannot connect to " +
                             second.address().text() + ": Connection refused");
  CHECK(silence[0].lasts);
}

TEST_CASE_METHOD(TwoDaemons, "a silent daemon is only probed") {
  silence[0].lasts = true;
  silence[0].next_long_probe = now + 1ms;
  REQUIRE(waits());
  const test::SeenRequest probe = first.accept().read();
  CHECK(probe.call == Call::get_status);
  SECTION("and passed over soon") {
    now += 99ms;
    REQUIRE(waits());
    CHECK_FALSE(second.has_caller());
    now += 1ms;
    is_served_by(second);
    CHECK(silence[0].lasts);
  }
  SECTION("and used as soon as it answers") {
    first.answer(probe.id, {});
    CHECK(offload.advance(now).value().until == now + 1s);
    REQUIRE(waits());
    CHECK(first.accept().read().call == Call::encapsulate);
    CHECK_FALSE(silence[0].lasts);
  }
}

TEST_CASE_METHOD(TwoDaemons, "one probe in ten seconds waits long enough for a distant daemon") {
  silence[0].lasts = true;
  CHECK(offload.advance(now).value().until == now + 1s);
  const auto wait = GENERATE(9s, 10s);
  Offload later(operation, group, addresses, silence, sleeper);
  CHECK(later.advance(now + wait).value().until == now + wait + (wait < 10s ? 100ms : 1000ms));
}

}  // namespace csidh::provider
