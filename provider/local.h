// Computes in process, a slice at a time, when its place in the queue allows. HAProxy forbids threads to itself.
#pragma once

#include "provider/local_queue.h"
#include "provider/settings.h"
#include "sdk/core/exchanger.h"

namespace csidh::provider {

inline constexpr std::chrono::microseconds kSlice{500};

/// Fails with Code::invalid_argument for a bad key, Code::resource_exhausted if too many wait, and TIMED_OUT.
class Local final : public sdk::Pending {
 public:
  /// All must outlive it.
  Local(Operation& operation, const GroupSettings& group, const sdk::Exchanger& in_process, Sleeper& sleeper,
        bool on_event_loop);

  std::optional<sdk::Wait> advance(net::Time now) override;

 private:
  Operation& operation_;
  const GroupSettings& group_;
  const sdk::Exchanger& in_process_;
  QueuePlace place_;
  std::optional<net::Time> deadline_;
  std::unique_ptr<sdk::Pending> computing_;
  std::chrono::nanoseconds overrun_{};
};

}  // namespace csidh::provider
