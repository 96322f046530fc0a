#include "lib/client/waiting_channel.h"

#include <algorithm>
#include <climits>
#include <thread>

#include "lib/client/connection.h"

namespace csidh::client {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

/// Nothing can be polled for room in a unix socket's backlog.
constexpr milliseconds kConnectRetry{10};
constexpr milliseconds kLongestTimeout{INT_MAX};

}  // namespace

WaitingChannel::WaitingChannel(const net::Address& address)
    : WaitingChannel(address, [address] { return Connection::open(address); }) {}

Result<SecretBytes> WaitingChannel::exchange(const Request& request, milliseconds timeout) {
  timeout = std::clamp(timeout, milliseconds(1), kLongestTimeout);
  const net::Time deadline = steady_clock::now() + timeout;
  if (Status connected = connect(deadline); !connected) return connected.error();
  const auto id = link_->submit(request, timeout);
  if (!id) return id.error();
  return await(*id, deadline);
}

Status WaitingChannel::connect(net::Time deadline) {
  // The daemon may have restarted since the last call.
  if (std::vector<Reply> none; link_ && link_->transfer(none) && link_->takes_requests()) return Ok{};
  link_.reset();
  for (;;) {
    auto opened = open_();
    if (opened) {
      link_ = *std::move(opened);
      return Ok{};
    }
    if (opened.error().reason != "BACKLOG_FULL" || steady_clock::now() >= deadline) return opened.error();
    std::this_thread::sleep_for(kConnectRetry);
  }
}

Result<SecretBytes> WaitingChannel::await(RequestId id, net::Time deadline) {
  for (;;) {
    std::vector<Reply> replies;
    const Status status = link_->transfer(replies);
    // Hanging up also tells the daemon to drop the work.
    if (!status || steady_clock::now() >= deadline) link_.reset();
    const auto reply = std::ranges::find(replies, id, &Reply::id);
    if (reply != replies.end()) return std::move(reply->message);
    if (!status) return status.error();
    if (!link_) return Error{Code::deadline_exceeded, "TIMED_OUT", name_ + " did not answer in time"};
    pollfd watched = link_->watch();
    net::poll_until({&watched, 1}, deadline);
  }
}

}  // namespace csidh::client
