#include "provider/shared_link.h"

#include <algorithm>
#include <list>

#include "lib/base/shared.h"
#include "sdk/core/connection.h"

namespace csidh::provider {
namespace {

/// Busier traffic is spread over all the kept connections, and so over the daemons behind a balancer.
constexpr std::chrono::milliseconds kRest{250};

struct Caller {
  Sleeper* sleeper;
  sdk::RequestId awaited = 0;
  std::vector<sdk::Reply> replies;
};

struct Connection {
  DescriptorClaim claim;
  net::Address address;
  std::unique_ptr<sdk::Link> link;
  net::Time retires_at;
  net::Time chosen_at;
  std::list<Caller> callers;
  Status status = Ok{};
};

/// Those that take requests, the least recently chosen first. The others close with their last caller.
struct Connections : std::vector<std::shared_ptr<Connection>> {
  /// They are the parent's.
  void forked() { clear(); }

  void retire(const Connection& connection) {
    std::erase_if(*this, [&](const auto& each) { return each.get() == &connection; });
  }

  /// Sends and receives, and hands each reply to its caller. `connection` must have another owner.
  void transfer(Connection& connection, const Caller* awake) {
    if (!connection.status) return;
    std::vector<sdk::Reply> replies;
    try {
      connection.status = connection.link->transfer(replies);
    } catch (const std::bad_alloc&) {
      connection.status = Error{Reason::out_of_memory, "no memory left"};  // Bytes of a frame may be lost.
    }
    bool daemon_leaves = !connection.status;
    for (sdk::Reply& reply : replies) {
      daemon_leaves |= !reply.message && reply.message.error().code == Code::unavailable;
      const auto caller = std::ranges::find(connection.callers, reply.id, &Caller::awaited);
      if (caller == connection.callers.end()) continue;
      caller->awaited = 0;
      caller->replies.push_back(std::move(reply));
    }
    for (Caller& caller : connection.callers) {
      if (&caller != awake && (!connection.status || !caller.replies.empty())) caller.sleeper->wake();
    }
    // A second try must not meet the same daemon on another old connection.
    if (daemon_leaves) std::erase_if(*this, [&](const auto& each) { return each->address == connection.address; });
  }
};

class SharedLink final : public sdk::Link {
 public:
  /// Needs the lock.
  SharedLink(std::shared_ptr<Connection> connection, Sleeper& sleeper)
      : connection_(std::move(connection)),
        caller_(connection_->callers.insert(connection_->callers.end(), {&sleeper})) {}

  ~SharedLink() override {
    const Shared<Connections> connections;
    // Closing it then tells the daemon to drop the work, and leaves no secret unread.
    if (caller_->awaited != 0) connections->retire(*connection_);
    connection_->callers.erase(caller_);
    const auto is_like = [&](const auto& each) { return each->address == connection_->address; };
    if (connection_->callers.empty() &&
        std::cmp_greater(std::ranges::count_if(*connections, is_like), kKeptConnections)) {
      connections->retire(*connection_);
    }
  }

  Result<sdk::RequestId> submit(const sdk::Request& request, std::chrono::milliseconds timeout) override {
    const ProcessLock lock;
    caller_->replies.reserve(1);
    auto id = connection_->link->submit(request, timeout);
    if (id) caller_->awaited = *id;
    return id;
  }

  [[nodiscard]] pollfd watch() const override {
    const ProcessLock lock;
    return connection_->link->watch();
  }

  Status transfer(std::vector<sdk::Reply>& replies) override {
    const Shared<Connections> connections;
    connections->transfer(*connection_, &*caller_);
    if (!caller_->replies.empty()) replies = std::exchange(caller_->replies, {});
    return connection_->status;
  }

 private:
  std::shared_ptr<Connection> connection_;
  std::list<Caller>::iterator caller_;
};

/// The one with fewest callers, unless it is better to open another.
std::shared_ptr<Connection> choose(const Connections& connections, const net::Address& address, net::Time now,
                                   Spread spread) {
  std::shared_ptr<Connection> best;
  std::size_t count = 0;
  for (const auto& each : connections) {
    if (each->address != address) continue;
    ++count;
    if (!best || each->callers.size() < best->callers.size()) best = each;
  }
  if (!best) return nullptr;
  const bool is_rested = spread == Spread::only_if_busy || best->chosen_at + kRest <= now;
  if (count < kKeptConnections) return best->callers.empty() && is_rested ? best : nullptr;
  return best->callers.size() < kRequestsPerConnection ? best : nullptr;
}

}  // namespace

Result<std::unique_ptr<sdk::Link>> open_shared_link(const net::Address& address, Sleeper& sleeper, net::Time now,
                                                    Spread spread) {
  const Shared<Connections> connections;
  std::erase_if(*connections, [&](const auto& each) { return each->retires_at <= now; });
  std::shared_ptr<Connection> chosen = choose(*connections, address, now, spread);
  if (chosen) connections->transfer(*chosen, nullptr);  // The daemon may have hung up since.
  if (!chosen || !chosen->status) {
    auto claim = DescriptorClaim::make(1, sleeper.max_descriptors());
    auto link = claim ? sdk::Connection::open(address) : claim.error();
    if (!link) return link.error();
    chosen =
        std::make_shared<Connection>(Connection{*std::move(claim), address, *std::move(link), now + kConnectionLife});
  }
  chosen->chosen_at = now;
  connections->retire(*chosen);
  connections->push_back(chosen);
  return {std::make_unique<SharedLink>(std::move(chosen), sleeper)};
}

}  // namespace csidh::provider
