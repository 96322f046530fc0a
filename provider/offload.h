// Asks one daemon after another for an encapsulation. Time is an argument.
#pragma once

#include <optional>

#include "lib/client/connection.h"
#include "provider/instance.h"
#include "provider/work.h"

namespace csidh::provider {

/// How long a daemon that went silent gets to show that it is back, before it is passed over.
inline constexpr std::chrono::milliseconds kProbeTimeout{100};

/// Each has a connection of its own. So nothing is shared between threads or across a fork, a restart leaves nothing
/// stale, and the secret of a client that vanished is never read from the socket.
class Offload {
 public:
  /// All three must outlive it.
  Offload(const Work& work, const std::vector<net::Address>& daemons, Silence& silence)
      : work_(work), daemons_(daemons), silence_(silence) {}

  /// Fails with Code::invalid_argument for a bad key, Code::resource_exhausted if a daemon was too busy and no other
  /// served, and otherwise Code::unavailable.
  Progress advance(Clock::time_point now);

 private:
  Progress ask_daemon(Clock::time_point now);
  Status send(Clock::time_point now);
  [[nodiscard]] Progress read_answer(ByteView message) const;
  void move_on(const Error& error);

  const Work& work_;
  const std::vector<net::Address>& daemons_;
  Silence& silence_;

  std::size_t daemon_ = 0;
  std::unique_ptr<client::Link> connection_;
  client::RequestId request_ = 0;
  Clock::time_point deadline_;
  bool probing_ = false;
  bool reconnected_ = false;

  bool overloaded_ = false;
  std::string failures_;
};

}  // namespace csidh::provider
