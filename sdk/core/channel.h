// One request at a time over a link, with its deadline.
#pragma once

#include <functional>
#include <memory>

#include "lib/net/address.h"
#include "sdk/core/link.h"
#include "sdk/core/pending.h"

namespace csidh::sdk {

/// How to reach a daemon.
struct Route {
  std::string name;  ///< For messages.
  std::function<Result<std::unique_ptr<Link>>()> open;

  /// By the native protocol, on a new connection each time.
  static Route to(const net::Address& address);
};

/// Connects for its first request, and again after a failure. It sends a request twice only if the server has
/// said that it did not process it.
class Channel final : public Pending {
 public:
  explicit Channel(Route route) : route_(std::move(route)) {}

  /// The daemon is told of a timeout that is shorter by `margin`.
  void begin(Request request, std::chrono::milliseconds timeout, std::chrono::milliseconds margin = {});
  std::optional<Wait> advance(net::Time now) override;

  /// Once done: the serialised reply, or the daemon's refusal. TIMED_OUT after the timeout, and Code::unavailable if
  /// the daemon cannot be reached.
  Result<SecretBytes> take_reply() {
    request_ = {};  // It may hold a private key, and the channel may live long.
    return *std::exchange(reply_, std::nullopt);
  }

  /// Waits for GetStatus.
  Result<DaemonStatus> status(std::chrono::milliseconds timeout);

 private:
  Result<RequestId> send();

  Route route_;
  std::unique_ptr<Link> link_;
  Request request_;
  std::chrono::milliseconds timeout_{}, margin_{};
  std::optional<net::Time> deadline_;
  RequestId sent_as_ = 0;
  std::optional<Result<SecretBytes>> reply_;
};

}  // namespace csidh::sdk
