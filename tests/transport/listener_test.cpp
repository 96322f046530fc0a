// The options of an accepted TCP socket.
#include "daemon/transport/listener.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include "tests/support/catch.h"

namespace csidh::transport {

TEST_CASE("The kernel is told to give up on a vanished client after 90 s") {
  Listener listener = *Listener::bind(net::resolve({.host = "127.0.0.1"})->front(), {});
  const net::Descriptor client(socket(AF_INET, SOCK_STREAM, 0));
  REQUIRE(connect(client.get(), listener.address().get(), listener.address().size) == 0);
  pollfd waiting{listener.descriptor(), POLLIN};
  REQUIRE(poll(&waiting, 1, 120'000) == 1);
  const Accepted accepted = listener.accept();

  const auto option = [&](int level, int name) {
    int value = 0;
    socklen_t size = sizeof value;
    REQUIRE(getsockopt(accepted.socket.get(), level, name, &value, &size) == 0);
    return value;
  };
  CHECK(option(SOL_SOCKET, SO_KEEPALIVE) == 1);
  CHECK(option(IPPROTO_TCP, TCP_KEEPIDLE) + option(IPPROTO_TCP, TCP_KEEPCNT) * option(IPPROTO_TCP, TCP_KEEPINTVL) ==
        90);
}

}  // namespace csidh::transport
