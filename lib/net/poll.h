// Waiting on descriptors, to the nanosecond.
#pragma once

#include <poll.h>

#include <chrono>
#include <optional>
#include <span>

namespace csidh::net {

using Time = std::chrono::steady_clock::time_point;

/// As `poll`. With no time it waits for an event, and with one that has passed it only looks.
int poll_until(std::span<pollfd> watched, std::optional<Time> until);

/// Needs a duration that is not negative.
timespec as_timespec(std::chrono::nanoseconds duration);

}  // namespace csidh::net
