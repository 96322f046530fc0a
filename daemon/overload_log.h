// Tells the log when an overload starts, that it lasts, and when it has ended.
#pragma once

#include "daemon/log.h"
#include "daemon/service/service.h"

namespace csidh::daemon {

/// An overload lasts service::kCalm at least, which limits the rate of its lines.
class OverloadLog {
 public:
  /// Call it whenever a request may have been refused, and at the time that it gives.
  std::optional<batcher::Time> update(const service::Service& service, Log& log, batcher::Time now);

 private:
  std::optional<batcher::Time> reminder_due_;  ///< Set during an overload.
};

}  // namespace csidh::daemon
