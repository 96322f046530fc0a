// Failover between daemons, in simulated time.
#include "provider/offload.h"

#include "tests/client/fake_daemon.h"
#include "tests/support/catch.h"

namespace csidh::provider {
namespace {

using namespace std::chrono_literals;

struct TwoDaemons {
  test::FakeDaemon first, second;
  std::vector<net::Address> addresses{first.address(), second.address()};
  Silence silence = Silence(2);
  Work work{Work::Kind::encapsulate, {"group", 1, *find_suite("ctidh-512"), 1s, 4s}, Bytes(64, 7)};
  Offload offload{work, addresses, silence};
  Clock::time_point now;

  bool waits() { return std::holds_alternative<Wait>(offload.advance(now)); }
  Error failure() { return std::get<Error>(offload.advance(now)); }

  void is_served_by(test::FakeDaemon& daemon) {
    REQUIRE(waits());
    daemon.answer(daemon.accept().read().id, test::encapsulated(Bytes(64, 1), Bytes(32, 2)));
    const Answer answer = std::get<Answer>(offload.advance(now));
    CHECK(answer.share == Bytes(64, 1));
    CHECK(answer.secret == SecretBytes(32, 2));
  }

  void is_refused_by(test::FakeDaemon& daemon, const Error& error) {
    REQUIRE(waits());
    daemon.refuse(daemon.accept().read().id, error);
  }
};

}  // namespace

TEST_CASE_METHOD(TwoDaemons, "the first daemon is asked, and must answer before we give up") {
  CHECK(std::get<Wait>(offload.advance(now)).until == now + 1s);
  const test::SeenRequest request = first.accept().read();
  CHECK(request.call == Call::encapsulate);
  CHECK(request.message == client::encapsulate("ctidh-512", work.public_key).message);
  CHECK(request.timeout_ms == 900);
  CHECK_FALSE(second.has_caller());
}

TEST_CASE_METHOD(TwoDaemons, "the second daemon serves when the first fails") {
  SECTION("it is down") { first.stop_listening(); }
  SECTION("it is busy") { is_refused_by(first, {Code::resource_exhausted}); }
  SECTION("it lacks the suite") { is_refused_by(first, {Code::invalid_argument, "UNKNOWN_SUITE"}); }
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

TEST_CASE_METHOD(TwoDaemons, "a daemon's successor on the same socket is tried") {
  is_refused_by(first, {Code::unavailable, "SHUTTING_DOWN"});
  is_served_by(first);
}

TEST_CASE_METHOD(TwoDaemons, "a bad key is put to no other daemon") {
  is_refused_by(first, {Code::invalid_argument, "NOT_SUPERSINGULAR"});
  CHECK(failure().reason == "NOT_SUPERSINGULAR");
  CHECK_FALSE(second.has_caller());
}

TEST_CASE_METHOD(TwoDaemons, "one busy daemon makes the failure an overload") {
  is_refused_by(first, {GENERATE(Code::resource_exhausted, Code::deadline_exceeded)});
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
  CHECK(silence[0]);
}

TEST_CASE_METHOD(TwoDaemons, "a silent daemon is only probed") {
  silence[0] = true;
  REQUIRE(waits());
  const test::SeenRequest probe = first.accept().read();
  CHECK(probe.call == Call::get_status);
  SECTION("and passed over soon") {
    now += 99ms;
    REQUIRE(waits());
    CHECK_FALSE(second.has_caller());
    now += 1ms;
    is_served_by(second);
    CHECK(silence[0]);
  }
  SECTION("and used as soon as it answers") {
    first.answer(probe.id, {});
    CHECK(std::get<Wait>(offload.advance(now)).until == now + 1s);
    REQUIRE(waits());
    CHECK(first.read().call == Call::encapsulate);
    CHECK_FALSE(silence[0]);
  }
}

}  // namespace csidh::provider
