// Asks a daemon on connections that outlast their calls, for callers that block.
#pragma once

#include "sdk/core/channel.h"

namespace csidh::sdk {

/// More connections than this are closed when their calls end.
inline constexpr std::size_t kMaxIdleConnections = 64;

/// Safe from many threads: each call has a connection to itself. A forked child opens its own.
class KeptConnections {
 public:
  KeptConnections(Route route, std::chrono::milliseconds timeout) : route_(std::move(route)), timeout_(timeout) {}
  KeptConnections(const KeptConnections&) = delete;
  ~KeptConnections() { close_idle(); }

  /// Takes what Exchanger::begin does. If an old connection leads to a daemon that is leaving, it asks once more on a
  /// new one, within the same timeout.
  void perform(std::span<Operation> operations) const;

 private:
  [[nodiscard]] std::unique_ptr<Channel> take_idle() const;
  void keep(std::unique_ptr<Channel> channel) const;
  void close_idle() const;

  Route route_;
  std::chrono::milliseconds timeout_;
};

}  // namespace csidh::sdk
