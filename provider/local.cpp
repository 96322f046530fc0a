#include "provider/local.h"

#include "lib/base/cpu.h"

namespace csidh::provider {

Local::Local(Operation& operation, const GroupSettings& group, const sdk::Exchanger& in_process, Sleeper& sleeper,
             bool on_event_loop)
    : operation_(operation), group_(group), in_process_(in_process) {
  if (const Status joined = place_.join(*group.suite->field, on_event_loop, sleeper); !joined)
    operation.error = joined.error();
}

std::optional<sdk::Wait> Local::advance(net::Time now) {
  if (operation_.error) return std::nullopt;
  if (!deadline_) deadline_ = now + group_.local_timeout;
  if (!computing_ && place_.may_run()) {
    computing_ = in_process_.begin({&operation_, 1});
    // With one deadline for both, a long queue would start each job just in time to drop it.
    deadline_ = now + group_.local_timeout;
  }
  if (now >= *deadline_) {
    operation_.error = Error{Reason::timed_out, computing_ ? "computing in process took too long"
                                                           : "the wait to compute in process took too long"};
    return std::nullopt;
  }
  if (!computing_) return sdk::Wait{*deadline_};

  // A step in a large field outlasts a slice. Sitting out as many gives each field the same share of an event loop.
  if (overrun_ >= kSlice) {
    overrun_ -= kSlice;
    return sdk::Wait{now};
  }
  const std::chrono::nanoseconds before = thread_cpu_time();
  const std::optional<sdk::Wait> wait = computing_->advance(now);
  overrun_ += thread_cpu_time() - before - kSlice;
  return wait;
}

}  // namespace csidh::provider
