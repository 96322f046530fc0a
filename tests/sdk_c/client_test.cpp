// libcsidh against a daemon that misbehaves. tests/e2e/test_library.py has the real one.
#include <future>

#include "tests/sdk_c/helpers.h"
#include "tests/sdk_core/fake_daemon.h"

namespace csidh::test {
namespace {

/// The status of an encapsulation that `play` answers. Its outputs must stay as they were.
csidh_status failure_with(const std::function<void(FakeDaemon&)>& play, std::uint32_t timeout_ms = 60'000) {
  FakeDaemon daemon;
  csidh_context* opened = nullptr;
  REQUIRE(csidh_open_daemon(&opened, kQuick, daemon.address().text().c_str(), timeout_ms) == CSIDH_OK);
  const Context context(opened, csidh_close);
  Bytes peer(64, 1), ciphertext(64), secret(32);
  auto call = std::async(std::launch::async, [&] {
    return csidh_encapsulate(opened, peer.data(), 64, ciphertext.data(), 64, secret.data());
  });
  play(daemon);
  const csidh_status status = call.get();
  CHECK((ciphertext == Bytes(64) && secret == Bytes(32)));
  return status;
}

auto refusing(const Error& error) {
  return [error](FakeDaemon& daemon) { daemon.refuse(daemon.accept().read().id, error); };
}

}  // namespace

TEST_CASE("each way in which a daemon fails has its status") {
  CHECK(failure_with(refusing({Reason::queue_full, ""})) == CSIDH_OVERLOADED);
  CHECK(failure_with(refusing({Reason::shutting_down, ""})) == CSIDH_UNAVAILABLE);
  CHECK(failure_with(refusing({Code::ok, std::string(1000, 'x')})) == CSIDH_INTERNAL);
  CHECK(failure_with([](FakeDaemon& daemon) { daemon.accept().hang_up(); }) == CSIDH_UNAVAILABLE);
  CHECK(failure_with([](FakeDaemon&) {}, 20) == CSIDH_TIMED_OUT);
}

TEST_CASE("csidh_open_with keeps its connection, and asks once more if that leads to a daemon that leaves") {
  FakeDaemon daemon;
  const std::string address = daemon.address().text();
  const csidh_options options{.size = sizeof options, .suite = kQuick, .daemon = address.c_str()};
  csidh_context* opened = nullptr;
  REQUIRE(csidh_open_with(&opened, &options) == CSIDH_OK);
  const Context context(opened, csidh_close);
  const auto status_with = [&](const std::function<void()>& play) {
    Bytes peer(64, 1), ciphertext(64), secret(32);
    auto call = std::async(std::launch::async, csidh_encapsulate, opened, peer.data(), 64, ciphertext.data(), 64,
                           secret.data());
    play();
    return call.get();
  };
  const auto answer = [](FakeDaemon& on) { on.answer(on.read().id, encapsulated(Bytes(64, 7), Bytes(32, 7))); };
  const auto leave = [](FakeDaemon& on) { on.refuse(on.read().id, {Reason::shutting_down, ""}); };

  CHECK(status_with([&] { answer(daemon.accept()); }) == CSIDH_OK);
  CHECK(status_with([&] { daemon.refuse(daemon.read().id, {Reason::queue_full, ""}); }) == CSIDH_OVERLOADED);
  CHECK(status_with([&] { answer(daemon); }) == CSIDH_OK);
  CHECK(!daemon.has_caller());
  CHECK(status_with([&] {
          daemon.read();
          daemon.hang_up();
          answer(daemon.accept());
        }) == CSIDH_OK);
  CHECK(status_with([&] {
          leave(daemon);
          leave(daemon.accept());
        }) == CSIDH_UNAVAILABLE);
  CHECK(!daemon.has_caller());
}

TEST_CASE("an answer of the wrong length is never copied") {
  const std::size_t secret_size = GENERATE(31, 33);
  CHECK(failure_with([&](FakeDaemon& daemon) {
          daemon.answer(daemon.accept().read().id, encapsulated(Bytes(64, 7), Bytes(secret_size, 7)));
        }) == CSIDH_INTERNAL);
}

}  // namespace csidh::test
