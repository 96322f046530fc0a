// Decides where work is done: a server's goes to the daemons if there are any, and a client's too with offload_clients.
#pragma once

#include "provider/local.h"
#include "provider/offload.h"
#include "sdk/core/in_process.h"

namespace csidh::provider {

/// The CSIDH half of one of OpenSSL's operations.
class Job {
 public:
  Job(Instance& instance, const GroupSettings& group, Operation asked);

  /// Gives nothing once `operation` has its results or its error.
  std::optional<sdk::Wait> advance(net::Time now, bool on_event_loop);

  Operation operation;
  Sleeper sleeper;

 private:
  Instance& instance_;
  const GroupSettings& group_;
  std::optional<Offload> offload_;
  std::optional<sdk::InProcess> in_process_;
  std::optional<Local> local_;
};

}  // namespace csidh::provider
