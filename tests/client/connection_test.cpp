// The connection and the blocking channel, against a daemon that misbehaves.
#include "lib/client/connection.h"

#include <poll.h>

#include <future>

#include "lib/client/waiting_channel.h"
#include "tests/client/fake_daemon.h"
#include "tests/support/catch.h"
#include "tests/support/data.h"

namespace csidh::client {

using namespace std::chrono_literals;
using test::FakeDaemon;

TEST_CASE("pipelined replies come in any order and any pieces") {
  FakeDaemon daemon;
  const auto connection = *Connection::open(daemon.address());
  const RequestId first = *connection->submit(get_status(), 250ms), second = *connection->submit(get_status(), 0ms);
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
  daemon.refuse(first, {Code::not_found, "R", "m"});
  daemon.hang_up();
  CHECK(connection->transfer(replies).error().code == Code::unavailable);
  REQUIRE(replies.size() == 2);
  CHECK(std::pair(replies[0].id, to_hex(*replies[0].message)) == std::pair(second, std::string("0102")));
  CHECK(std::pair(replies[1].id, replies[1].message.error().text()) == std::pair(first, std::string("R: m")));
}

TEST_CASE("a bad frame ends the connection") {
  FakeDaemon daemon;
  const auto connection = *Connection::open(daemon.address());
  daemon.accept().write(test::from_hex(GENERATE("00100001", "ffffffff", "00000001ff", "00000000")));
  std::vector<Reply> replies;
  CHECK(connection->transfer(replies).error().reason == "BAD_REPLY");
}

TEST_CASE("sending to a daemon that hung up gives its reason, and no signal") {
  FakeDaemon daemon;
  const auto connection = *Connection::open(daemon.address());
  daemon.accept().refuse(0, {Code::resource_exhausted, "TOO_MANY_CONNECTIONS", ""});
  daemon.hang_up();
  REQUIRE(connection->submit(get_status(), 0ms));
  std::vector<Reply> replies;
  CHECK(connection->transfer(replies).error().reason == "TOO_MANY_CONNECTIONS");
}

TEST_CASE("what waits to be sent is bounded") {
  FakeDaemon daemon;
  const auto connection = *Connection::open(daemon.address());
  CHECK(connection->submit(validate("", Bytes(net::kMaxMessageBytes)), 0ms).error().reason == "MESSAGE_TOO_LARGE");
  const auto request = validate("", Bytes(kMaxUnsentBytes / 8));
  for (int count = 0; count < 8; ++count) REQUIRE(connection->submit(request, 0ms));
  CHECK(connection->submit(request, 0ms).error().reason == "SEND_QUEUE_FULL");
}

TEST_CASE("the channel connects again after the daemon restarts") {
  FakeDaemon daemon;
  WaitingChannel channel(daemon.address());
  for (int life = 0; life < 2; ++life) {
    auto reply = std::async(std::launch::async, [&] { return channel.call(encapsulate("", Bytes{1}), 60s); });
    daemon.answer(daemon.accept().read().id, test::encapsulated(Bytes{2}, Bytes{3}));
    daemon.hang_up();
    CHECK(reply.get()->ciphertext == Bytes{2});
  }
  daemon.stop_listening();
  CHECK_THAT(channel.call(get_status(), 60s).error().message, Catch::Matchers::EndsWith("Connection refused"));
}

TEST_CASE("the channel gives up on a daemon that neither answers nor accepts") {
  FakeDaemon daemon(0);
  WaitingChannel channel(daemon.address());
  CHECK(channel.call(get_status(), 20ms).error().code == Code::deadline_exceeded);
  CHECK(channel.call(get_status(), 20ms).error().reason == "BACKLOG_FULL");
}

}  // namespace csidh::client
