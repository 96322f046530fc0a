#include "daemon/transport/connection.h"

#include "daemon/transport/grpc_session.h"
#include "daemon/transport/native_session.h"

namespace csidh::transport {

using Channel = service::Caller::Channel;
using service::Drop;

Connection::Connection(SessionContext context, std::optional<TlsContext> tls, Time now)
    : context_(std::move(context)), tls_context_(std::move(tls)) {
  INVARIANT(tls_context_.has_value() == (context_.caller.channel == Channel::mutual_tls));
  // A unix socket's client has passed its permissions, and may keep a connection ready.
  if (context_.caller.channel != Channel::unix_socket) handshake_due_ = now + context_.client_timeout;
}

void Connection::receive(ByteView input, Time now) {
  if (finished_) return;
  if (!tls_context_) return receive_plain(input, now);

  if (!tls_) tls_.emplace(*tls_context_, output_);
  const Result<SecretBytes> plain = tls_->decrypt(input);
  if (!plain) {
    const Drop kind = tls_->established() ? Drop::protocol_error : Drop::tls_handshake;
    session_.reset();
    tls_.reset();
    return finish(Fault{kind, plain.error().message});
  }
  receive_plain(*plain, now);
  if (!finished_ && tls_->closed_by_client()) end_input();
}

void Connection::receive_plain(ByteView input, Time now) {
  if (input.empty()) return;
  if (!session_) {
    if (tls_) context_.caller.names = tls_->client_names();
    // HTTP/2 begins with "PRI". A native frame that began so would be far over the limit.
    const bool native = context_.caller.channel != Channel::plain_tcp && input.front() != 'P';
    session_ = native ? open_native_session(context_) : open_grpc_session(context_, now);
    if (!session_) throw std::bad_alloc();
    lingers_ = session_->needs_lingering_close();
    handshake_due_.reset();
  }
  if (auto fault = session_->receive(input, now)) finish(std::move(fault));
}

void Connection::end_input() {
  if (!session_ || !session_->end_input()) finish();
}

void Connection::deliver(const service::Reply& reply, Time now) {
  if (session_) session_->deliver(reply, now);
}

void Connection::expire(Time now) {
  if (handshake_due_ && *handshake_due_ <= now) return finish(Fault{Drop::timeout, "the handshake took too long"});
  if (auto fault = session_ ? session_->expire(now) : std::nullopt) finish(std::move(fault));
}

void Connection::announce_readiness(Time now) {
  if (session_) session_->announce_readiness(now);
}

void Connection::drain(Time now) { session_ ? session_->drain(now) : finish(); }

void Connection::abort() {
  session_.reset();
  tls_.reset();
  finish();
  output_ = {};
}

void Connection::flush() {
  if (!session_) return;
  write_session();
  if (!session_ || session_->finished()) finish();
}

void Connection::write_session() {
  if (!tls_) return session_->write(output_);
  net::ByteQueue plain;
  session_->write(plain);
  if (!tls_->encrypt(plain.view())) session_.reset();
}

void Connection::finish(std::optional<Fault> fault) {
  if (std::exchange(finished_, true)) return;
  fault_ = std::move(fault);
  if (session_) write_session();
  if (tls_) tls_->close();
  session_.reset();
  tls_.reset();
  handshake_due_.reset();
}

Backlog Connection::backlog() const {
  const Backlog own{output_.memory() + (tls_ ? tls_->memory() : 0), handshake_due_};
  return session_ ? own + session_->backlog() : own;
}

}  // namespace csidh::transport
