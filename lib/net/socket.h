// A client's stream socket that never blocks or raises SIGPIPE.
#pragma once

#include <poll.h>

#include <chrono>

#include "lib/net/address.h"
#include "lib/net/byte_queue.h"
#include "lib/net/descriptor.h"

namespace csidh::net {

class Socket {
 public:
  /// Starts to connect. A refusal has Code::unavailable, and may come now, or from `send` or `receive`. Its reason is
  /// BACKLOG_FULL if a later try may succeed.
  static Result<Socket> open(const SocketAddress& address);

  /// Blocks until the first of `candidates` accepts, for up to `timeout` with each.
  static Result<Socket> connect_to_any(std::span<const SocketAddress> candidates, std::chrono::milliseconds timeout);

  [[nodiscard]] const SocketAddress& peer() const { return peer_; }

  /// What the next `send` should write.
  [[nodiscard]] ByteQueue& unsent() { return unsent_; }
  [[nodiscard]] pollfd watch() const;

  /// Writes as much as the socket takes.
  Status send();

  /// Appends what has arrived, up to 64 KiB. The end of the stream is a failure, with the reason CONNECTION_CLOSED.
  Status receive(ByteQueue& input);

 private:
  Socket(Descriptor descriptor, const SocketAddress& peer) : descriptor_(std::move(descriptor)), peer_(peer) {}

  Status await_connection(std::chrono::milliseconds timeout);
  [[nodiscard]] Error failure(int number) const;

  Descriptor descriptor_;
  SocketAddress peer_;
  ByteQueue unsent_;
  bool connected_ = false;
};

}  // namespace csidh::net
