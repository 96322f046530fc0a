// Work that never blocks, so that an event loop can drive it as well as a caller who waits.
#pragma once

#include <optional>

#include "lib/net/poll.h"

namespace csidh::sdk {

/// Come back when the descriptor, if there is one, has one of these poll events, and at `until` at the latest.
struct Wait {
  net::Time until;
  int descriptor = -1;
  short events = 0;
};

/// Dropping it midway abandons the work, and wipes it.
class Pending {
 public:
  virtual ~Pending() = default;

  /// Does what can be done now. Gives nothing once it is done. Coming back early does no harm.
  virtual std::optional<Wait> advance(net::Time now) = 0;

  /// Blocks until it is done.
  void finish() {
    while (const std::optional<Wait> wait = advance(std::chrono::steady_clock::now())) {
      pollfd watched{wait->descriptor, wait->events, 0};
      net::poll_until({&watched, 1}, wait->until);
    }
  }
};

}  // namespace csidh::sdk
