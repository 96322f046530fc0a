#include "sdk/core/channel.h"

#include <algorithm>
#include <climits>

#include "sdk/core/connection.h"

namespace csidh::sdk {
namespace {

using std::chrono::milliseconds;

/// Nothing can be polled for room in a unix socket's backlog.
constexpr milliseconds kConnectRetry{10};
constexpr milliseconds kLongestTimeout{INT_MAX};

}  // namespace

Route Route::to(const net::Address& address) {
  return {address.text(), [address] { return Connection::open(address); }};
}

void Channel::begin(Request request, milliseconds timeout, milliseconds margin) {
  request_ = std::move(request);
  timeout_ = std::clamp(timeout, milliseconds(1), kLongestTimeout);
  margin_ = margin;
  deadline_.reset();
  sent_as_ = 0;
}

Result<RequestId> Channel::send() {
  // The daemon may have restarted since the last request.
  if (std::vector<Reply> none; !link_ || !link_->transfer(none) || !link_->takes_requests()) {
    link_.reset();
    auto opened = route_.open();
    if (!opened) return opened.error();
    link_ = *std::move(opened);
  }
  return link_->submit(request_, timeout_ - margin_);
}

std::optional<Wait> Channel::advance(net::Time now) {
  if (!deadline_) deadline_ = now + timeout_;
  const bool late = now >= *deadline_;
  if (sent_as_ == 0) {
    const Result<RequestId> id = send();
    if (!id && id.error().reason == Reason::backlog_full && !late) return Wait{now + kConnectRetry};
    if (!id) {
      reply_ = id.error();
      return std::nullopt;
    }
    sent_as_ = *id;
  }
  std::vector<Reply> replies;
  const Status status = link_->transfer(replies);
  if (const auto reply = std::ranges::find(replies, sent_as_, &Reply::id); reply != replies.end()) {
    if (!reply->message && reply->message.error().reason == Reason::not_processed && !late) {
      sent_as_ = 0;
      return Wait{now + kConnectRetry};
    }
    reply_ = std::move(reply->message);
  } else if (!status) {
    reply_ = status.error();
  } else if (late) {
    reply_ = Error{Reason::timed_out, route_.name + " did not answer in time"};
  } else {
    const pollfd watched = link_->watch();
    return Wait{*deadline_, watched.fd, watched.events};
  }
  // Hanging up also tells the daemon to drop the work.
  if (!status || late) link_.reset();
  return std::nullopt;
}

Result<DaemonStatus> Channel::status(milliseconds timeout) {
  begin(status_request(), timeout);
  finish();
  const Result<SecretBytes> reply = take_reply();
  return reply ? parse_status(*reply) : reply.error();
}

}  // namespace csidh::sdk
