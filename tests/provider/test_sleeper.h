// A sleeper with a wait set of its own.
#pragma once

#include "provider/sleeper.h"
#include "tests/support/catch.h"

namespace csidh::provider {

struct TestSleeper {
  WaitSet set = *WaitSet::open(SIZE_MAX);
  Sleeper sleeper{SIZE_MAX};

  [[nodiscard]] bool is_ready(int timeout_ms = 0) const {
    pollfd watched{set.descriptor.get(), POLLIN, 0};
    return poll(&watched, 1, timeout_ms) == 1;
  }

  bool is_ready_for(const sdk::Wait& wait) {
    REQUIRE(sleeper.lie_down(set, wait));
    const bool ready = is_ready();
    sleeper.get_up();
    return ready;
  }
};

}  // namespace csidh::provider
