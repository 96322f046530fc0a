#include "lib/net/poll.h"

#include <algorithm>

namespace csidh::net {

int poll_until(std::span<pollfd> watched, std::optional<Time> until) {
  if (!until) return poll(watched.data(), watched.size(), -1);
  const Time now = Time::clock::now();
  const timespec timeout = as_timespec(std::max(*until, now) - now);
  return ppoll(watched.data(), watched.size(), &timeout, nullptr);
}

timespec as_timespec(std::chrono::nanoseconds duration) {
  return {.tv_sec = duration.count() / std::nano::den, .tv_nsec = duration.count() % std::nano::den};
}

}  // namespace csidh::net
