#include "lib/net/socket.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <array>

#include "lib/net/poll.h"

namespace csidh::net {
namespace {

constexpr std::size_t kReadBytes = 4096;  // Small, since it lies on the caller's stack.
constexpr int kReadsAtOnce = 16;

bool would_block() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

Result<Socket> Socket::open(const SocketAddress& address) {
  Socket opened(Descriptor(socket(address.family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)), address);
  if (!opened.descriptor_) return opened.failure(errno);
  const int on = 1;
  if (address.family() != AF_UNIX) setsockopt(opened.descriptor_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  // A unix socket connects at once or not at all.
  opened.connected_ = connect(opened.descriptor_.get(), address.get(), address.size) == 0;
  if (opened.connected_ || errno == EINPROGRESS) return opened;
  if (errno != EAGAIN || address.family() != AF_UNIX) return opened.failure(errno);
  return Error{Reason::backlog_full, "cannot connect to " + address.address().text() + ": it accepts no connections"};
}

Result<Socket> Socket::connect_to_any(std::span<const SocketAddress> candidates, std::chrono::milliseconds timeout) {
  Error failure{Code::unavailable, "there is no address to connect to"};
  for (const SocketAddress& candidate : candidates) {
    auto socket = open(candidate);
    const Status connected = socket ? socket->await_connection(timeout) : socket.error();
    if (connected) return socket;
    failure = connected.error();
  }
  return failure;
}

pollfd Socket::watch() const {
  return {descriptor_.get(), static_cast<short>(unsent_.empty() ? POLLIN : POLLIN | POLLOUT), 0};
}

Status Socket::send() {
  if (unsent_.empty()) return Ok{};
  const ssize_t count = ::send(descriptor_.get(), unsent_.view().data(), unsent_.size(), MSG_NOSIGNAL);
  if (count < 0) return would_block() ? Status(Ok{}) : failure(errno);
  connected_ = true;
  unsent_.consume(static_cast<std::size_t>(count));
  return Ok{};
}

Status Socket::receive(ByteQueue& input) {
  Wiped<std::array<std::uint8_t, kReadBytes>> buffer;
  for (int reads = 0; reads < kReadsAtOnce; ++reads) {
    const ssize_t count = recv(descriptor_.get(), buffer.data(), buffer.size(), 0);
    if (count < 0) return would_block() ? Status(Ok{}) : failure(errno);
    if (count == 0) return Error{Reason::connection_closed, peer_.address().text() + " closed the connection"};
    input.append({buffer.data(), static_cast<std::size_t>(count)});
  }
  return Ok{};
}

Status Socket::await_connection(std::chrono::milliseconds timeout) {
  pollfd watched{descriptor_.get(), POLLOUT, 0};
  int number = ETIMEDOUT;
  socklen_t size = sizeof number;
  if (poll_until({&watched, 1}, Time::clock::now() + timeout) > 0) {
    getsockopt(watched.fd, SOL_SOCKET, SO_ERROR, &number, &size);
  }
  if (number != 0) return failure(number);
  return Ok{};
}

Error Socket::failure(int number) const {
  return system_error((connected_ ? "lost the connection to " : "cannot connect to ") + peer_.address().text(), number);
}

}  // namespace csidh::net
