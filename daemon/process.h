// The daemon as a Linux process: its limits, its signals, and what it has to do with systemd.
#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "lib/net/descriptor.h"

namespace csidh::daemon {

/// No core dump, and no debugger but root's. Call it before any key is read.
Status forbid_memory_dumps();

/// Puts /dev/null in the place of a closed standard descriptor, or else the log could go to a client's socket.
void fill_standard_descriptors();

/// Ends the process with this code within a second, even if its last words find standard error stuck.
void exit_soon(int code);

/// Raises the limit on descriptors, and gives how many of `wanted` connections fit beside our other files.
std::size_t make_room_for_connections(std::size_t wanted);

/// SIGHUP, SIGINT and SIGTERM as events. Create it before any thread.
class Signals {
 public:
  static Result<Signals> create();

  [[nodiscard]] int descriptor() const { return descriptor_.get(); }

  /// Never blocks.
  std::optional<int> next();

 private:
  net::Descriptor descriptor_;
};

/// The listening sockets of socket activation.
Result<std::vector<net::Descriptor>> inherited_sockets();

/// Does nothing without a service manager.
void notify_manager(const std::string& state);

/// How long the service manager waits for a sign of life, if it wants any.
std::optional<std::chrono::microseconds> watchdog_timeout();

}  // namespace csidh::daemon
