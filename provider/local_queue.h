// The process's queues for computing, one for each field. Of each field one job runs on each event loop, so that other
// connections wait for little, and cheap handshakes never queue behind dear ones.
#pragma once

#include "daemon/groupaction/suite.h"
#include "provider/sleeper.h"

namespace csidh::provider {

/// Of one field, running and waiting together.
inline constexpr std::size_t kMaxLocalJobs = 256;

class QueuePlace {
 public:
  QueuePlace() = default;
  QueuePlace(const QueuePlace&) = delete;
  QueuePlace& operator=(const QueuePlace&) = delete;
  /// Leaves the queue, and wakes whoever is next.
  ~QueuePlace();

  /// Joins the queue, once. `on_event_loop` says that this thread does other work whenever the job waits; of the other
  /// jobs, about one runs on each core. `sleeper` must outlive this. Refuses with LOCAL_QUEUE_FULL.
  Status join(const Field& field, bool on_event_loop, Sleeper& sleeper);

  [[nodiscard]] bool may_run() const;
};

}  // namespace csidh::provider
