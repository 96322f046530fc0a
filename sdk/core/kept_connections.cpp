#include "sdk/core/kept_connections.h"

#include <algorithm>

#include "lib/base/shared.h"
#include "sdk/core/through_daemon.h"

namespace csidh::sdk {
namespace {

struct IdleChannel {
  const KeptConnections* owner;
  std::unique_ptr<Channel> channel;
};

struct IdleChannels : std::vector<IdleChannel> {
  /// They are the parent's.
  void forked() { clear(); }
};

}  // namespace

void KeptConnections::perform(std::span<Operation> operations) const {
  const std::vector<Operation*> asked = without_errors(operations);
  if (asked.empty()) return;
  const net::Time deadline = std::chrono::steady_clock::now() + timeout_;
  for (std::unique_ptr<Channel> channel = take_idle();; channel.reset()) {
    const bool is_old = channel != nullptr;
    if (!is_old) channel = std::make_unique<Channel>(route_);
    channel->begin(request_for(asked),
                   std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now()));
    channel->finish();
    const Result<SecretBytes> reply = channel->take_reply();
    if (reply || reply.error().code != Code::unavailable) {
      keep(std::move(channel));
    } else if (is_old) {
      close_idle();  // They lead to the same daemon.
      continue;
    }
    return settle(asked, reply);
  }
}

std::unique_ptr<Channel> KeptConnections::take_idle() const {
  const Shared<IdleChannels> idle;
  const auto own = std::ranges::find(*idle, this, &IdleChannel::owner);
  if (own == idle->end()) return nullptr;
  std::unique_ptr<Channel> channel = std::move(own->channel);
  idle->erase(own);
  return channel;
}

void KeptConnections::keep(std::unique_ptr<Channel> channel) const {
  const Shared<IdleChannels> idle;
  if (std::cmp_less(std::ranges::count(*idle, this, &IdleChannel::owner), kMaxIdleConnections)) {
    idle->push_back({this, std::move(channel)});
  }
}

void KeptConnections::close_idle() const {
  std::erase_if(*Shared<IdleChannels>(), [this](const IdleChannel& each) { return each.owner == this; });
}

}  // namespace csidh::sdk
