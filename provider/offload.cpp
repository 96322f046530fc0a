#include "provider/offload.h"

#include <algorithm>

#include "daemon/groupaction/engine.h"
#include "daemon/groupaction/exchange.h"

namespace csidh::provider {
namespace {

using std::chrono::milliseconds;

/// A daemon that is merely busy says so before we give up on it, which is how overload differs from a hang.
milliseconds daemons_share_of(milliseconds timeout) { return timeout - timeout / 10; }

}  // namespace

Progress Offload::advance(Clock::time_point now) {
  while (daemon_ < daemons_.size()) {
    Progress progress = ask_daemon(now);
    const Error* error = std::get_if<Error>(&progress);
    // Any other refusal of an argument, such as UNKNOWN_SUITE, is that daemon's shortcoming.
    if (error == nullptr || refuses_public_key(*error)) return progress;
    move_on(*error);
  }
  if (overloaded_) return Error{Code::resource_exhausted, "DAEMON_OVERLOADED", failures_};
  return Error{Code::unavailable, "DAEMON_UNAVAILABLE", failures_};
}

Progress Offload::ask_daemon(Clock::time_point now) {
  if (!connection_) {
    auto opened = client::Connection::open(daemons_[daemon_]);
    if (!opened) return opened.error();
    connection_ = std::move(*opened);
    probing_ = silence_[daemon_];
    if (const Status sent = send(now); !sent) return sent.error();
  }

  std::vector<client::Reply> replies;
  const Status status = connection_->transfer(replies);
  if (!replies.empty()) {
    const client::Reply& reply = replies.front();
    if (reply.id != request_) return bad_reply("the reply is to another request");
    silence_[daemon_] = false;
    if (!reply.message) return reply.message.error();
    if (!std::exchange(probing_, false)) return read_answer(*reply.message);
    if (const Status sent = send(now); !sent) return sent.error();
  }
  if (!status) return status.error();
  if (now < deadline_) return Wait{deadline_, connection_->watch().fd, connection_->watch().events};

  silence_[daemon_] = true;
  return Error{Code::unknown, "TIMED_OUT", probing_ ? "it still does not answer" : "it did not answer in time"};
}

Status Offload::send(Clock::time_point now) {
  const milliseconds timeout = work_.group.daemon_timeout;
  const auto request =
      probing_ ? connection_->submit(client::get_status(), {})
               : connection_->submit(client::encapsulate(std::string(work_.group.suite->name), work_.public_key),
                                     daemons_share_of(timeout));
  if (!request) return request.error();
  request_ = *request;
  deadline_ = now + (probing_ ? std::min(timeout, kProbeTimeout) : timeout);
  return Ok{};
}

Progress Offload::read_answer(ByteView message) const {
  auto reply = client::parse_encapsulated(message);
  if (!reply) return reply.error();
  if (reply->ciphertext.size() != work_.group.suite->field->bytes || reply->shared_secret.size() != kKemSecretBytes) {
    return bad_reply("the ciphertext or the secret has the wrong length");
  }
  return Answer{std::move(reply->ciphertext), std::move(reply->shared_secret)};
}

void Offload::move_on(const Error& error) {
  const bool connected = std::exchange(connection_, nullptr) != nullptr;
  // A daemon that hung up or is shutting down may already have a successor on the same socket.
  if (connected && error.code == Code::unavailable && !std::exchange(reconnected_, true)) return;

  overloaded_ |= error.code == Code::resource_exhausted || error.code == Code::deadline_exceeded;
  if (!failures_.empty()) failures_ += "; ";
  failures_ += connected ? daemons_[daemon_].text() + ": " + error.text() : error.text();
  reconnected_ = false;
  ++daemon_;
}

}  // namespace csidh::provider
