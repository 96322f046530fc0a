// The connection and the blocking channel, against a daemon that misbehaves.
#include "sdk/core/connection.h"

#include <poll.h>

#include <future>

#include "sdk/core/channel.h"
#include "tests/sdk_core/fake_daemon.h"
#include "tests/support/catch.h"
#include "tests/support/data.h"

namespace csidh::sdk {

using namespace std::chrono_literals;
using test::FakeDaemon;

TEST_CASE("pipelined replies come in any order and any pieces") {
  FakeDaemon daemon;
  const auto connection = *Connection::open(daemon.address());
  const RequestId first = *connection->submit(status_request(), 250ms),
                  second = *connection->submit(status_request(), 0ms);
  CHECK(connection->watch().events == (POLLIN | POLLOUT));
  std::vector<Reply> replies;
  REQUIRE(connection->transfer(replies));
  CHECK(connection->watch().events == POLLIN);
  CHECK(daemon.accept().read().timeout_ms == 250);
  CHECK(daemon.read().id == second);

  for (const std::uint8_t byte : FakeDaemon::answer_frame(second, Bytes{1, 2})) {
    CHECK(replies.empty());
    daemon.write({&byte, 1});
    REQUIRE(connection->transfer(replies));
  }
  daemon.refuse(first, {Reason::unknown_key, "m"});
  daemon.hang_up();
  CHECK(connection->transfer(replies).error().code == Code::unavailable);
  REQUIRE(replies.size() == 2);
  CHECK(std::pair(replies[0].id, to_hex(*replies[0].message)) == std::pair(second, std::string("0102")));
  CHECK(std::pair(replies[1].id, replies[1].message.error().text()) == std::pair(first, std::string("UNKNOWN_KEY: m")));
}

TEST_CASE("a bad frame ends the connection") {
  FakeDaemon daemon;
  const auto connection = *Connection::open(daemon.address());
  daemon.accept().write(test::from_hex(GENERATE("00100001", "ffffffff", "00000001ff", "00000000")));
  std::vector<Reply> replies;
  CHECK(connection->transfer(replies).error().reason == Reason::bad_reply);
}

TEST_CASE("sending to a daemon that hung up gives its reason, and no signal") {
  FakeDaemon daemon;
  const auto connection = *Connection::open(daemon.address());
  daemon.accept().refuse(0, {Reason::too_many_connections, ""});
  daemon.hang_up();
  REQUIRE(connection->submit(status_request(), 0ms));
  std::vector<Reply> replies;
  CHECK(connection->transfer(replies).error().reason == Reason::too_many_connections);
}

TEST_CASE("what waits to be sent is bounded") {
  FakeDaemon daemon;
  const auto connection = *Connection::open(daemon.address());
  CHECK(connection->submit({Call::validate, SecretBytes(net::kMaxMessageBytes)}, 0ms).error().reason ==
        Reason::message_too_large);
  const Request request{Call::validate, SecretBytes(kMaxUnsentBytes / 8)};
  for (int count = 0; count < 8; ++count) REQUIRE(connection->submit(request, 0ms));
  CHECK(connection->submit(request, 0ms).error().reason == Reason::send_queue_full);
}

TEST_CASE("the channel connects again after the daemon restarts") {
  FakeDaemon daemon;
  Channel channel(Route::to(daemon.address()));
  for (int life = 0; life < 2; ++life) {
    auto reply = std::async(std::launch::async, [&] { return channel.status(60s); });
    daemon.answer(daemon.accept().read().id, test::from_hex("1802"));
    daemon.hang_up();
    CHECK(reply.get()->workers == 2);
  }
  daemon.stop_listening();
  CHECK_THAT(channel.status(60s).error().message, Catch::Matchers::EndsWith("Connection refused"));
}

TEST_CASE("the channel gives up on a daemon that neither answers nor accepts") {
  FakeDaemon daemon(0);
  Channel channel(Route::to(daemon.address()));
  CHECK(channel.status(20ms).error().code == Code::deadline_exceeded);
  CHECK(channel.status(20ms).error().reason == Reason::backlog_full);
}

}  // namespace csidh::sdk
