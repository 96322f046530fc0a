// All of a connection but its socket: TLS, the choice of protocol, and the bytes that wait to be sent.
#pragma once

#include "daemon/transport/session.h"
#include "daemon/transport/tls.h"

namespace csidh::transport {

/// Its functions are those of Session, and do nothing once it has finished.
class Connection {
 public:
  /// Needs `tls` if the caller's channel is mutual TLS.
  Connection(SessionContext context, std::optional<TlsContext> tls, Time now);

  void receive(ByteView input, Time now);
  void end_input();
  void deliver(const service::Reply& reply, Time now);
  void expire(Time now);
  void announce_readiness(Time now);
  void drain(Time now);

  /// Cancels its requests, and drops what is unsent.
  void abort();

  /// Moves what the session has written to `output`. Call it after the functions above.
  void flush();
  [[nodiscard]] net::ByteQueue& output() { return output_; }

  /// Nothing will be added to `output`.
  [[nodiscard]] bool finished() const { return finished_; }
  [[nodiscard]] const std::optional<Fault>& fault() const { return fault_; }

  [[nodiscard]] bool needs_lingering_close() const { return fault_ || lingers_; }

  /// A TCP client that has yet to send the first byte of its protocol.
  [[nodiscard]] bool in_handshake() const { return handshake_due_.has_value(); }

  [[nodiscard]] Backlog backlog() const;

 private:
  void receive_plain(ByteView input, Time now);
  void write_session();
  void finish(std::optional<Fault> fault = std::nullopt);

  SessionContext context_;
  std::optional<TlsContext> tls_context_;
  net::ByteQueue output_;
  std::optional<TlsChannel> tls_;
  std::unique_ptr<Session> session_;
  std::optional<Time> handshake_due_;
  std::optional<Fault> fault_;
  bool finished_ = false;
  bool lingers_ = false;
};

}  // namespace csidh::transport
