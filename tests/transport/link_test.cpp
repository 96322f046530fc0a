// A link's limits on replies that its client does not read, in simulated time.
#include "daemon/transport/link.h"

#include "tests/support/catch.h"
#include "tests/transport/noting_handler.h"

namespace csidh::transport {
namespace {

/// Nothing that it begins ever ends.
struct StuckIo final : Io {
  [[nodiscard]] std::string_view mode() const override { return "stuck"; }
  void receive(int /*socket*/, std::span<std::uint8_t> /*buffer*/, std::uint64_t /*tag*/) override { receiving = true; }
  void send(int /*socket*/, ByteView /*bytes*/, std::uint64_t /*tag*/) override {}
  bool submit() override { return true; }
  [[nodiscard]] int descriptor() const override { return -1; }
  std::vector<Completion> completions() override { return {}; }

  bool receiving = false;
};

struct DeafClient {
  void leave_unread(std::size_t bytes) {
    link.connection().output().append(Bytes(bytes));
    link.advance(start);
  }

  const Time start{std::chrono::hours(1)};
  const Clock::duration timeout = Limits().client_timeout;
  StuckIo io;
  test::NotingHandler handler;
  Switchboard switchboard{handler};
  Link link{io, {}, {switchboard, {service::Caller::Channel::unix_socket, 1}, timeout}, std::nullopt, start};
};

TEST_CASE_METHOD(DeafClient, "A socket is read until 1 MiB of replies wait for it") {
  const bool full = GENERATE(false, true);
  leave_unread((1 << 20) - (full ? 0 : 1));
  CHECK(io.receiving == !full);
}

TEST_CASE_METHOD(DeafClient, "A client has the whole timeout to read its replies, and no more") {
  leave_unread(1);
  link.expire(start + timeout - std::chrono::nanoseconds(1));
  CHECK(!link.closed());
  link.expire(start + timeout);
  CHECK(link.fault().value().kind == service::Drop::unread_replies);
  CHECK(link.closed());
  CHECK(!link.released());
}

}  // namespace
}  // namespace csidh::transport
