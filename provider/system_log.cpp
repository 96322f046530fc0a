#include "provider/system_log.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <syslog.h>
#include <unistd.h>

#include "lib/base/shared.h"
#include "lib/net/descriptor.h"

namespace csidh::provider {
namespace {

constexpr std::size_t kLongestText = 900;  // A classic syslog line has 1,024 bytes.

struct Fallbacks {
  net::Time next_line = net::Time::min();
  std::uint64_t unlogged = 0;

  void forked() { *this = {}; }
};

}  // namespace

bool log_warning(std::string_view text) {
  // syslog(3) would block the host's event loop for as long as the log's queue is full.
  constexpr sockaddr_un kLog{AF_UNIX, _PATH_LOG};
  const std::string line = "<" + std::to_string(LOG_DAEMON | LOG_WARNING) + ">" + program_invocation_short_name + "[" +
                           std::to_string(getpid()) + "]: csidh provider: " + std::string(text.substr(0, kLongestText));
  const net::Descriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  return socket && sendto(socket.get(), line.data(), line.size(), MSG_NOSIGNAL,
                          reinterpret_cast<const sockaddr*>(&kLog), sizeof kLog) >= 0;
}

void log_fallback(std::string_view group, const Error& cause, net::Time now) {
  const Shared<Fallbacks> fallbacks;
  if (now >= fallbacks->next_line) {
    std::string text = "falling back to local computation for " + std::string(group);
    if (fallbacks->unlogged > 0) text += " (and " + std::to_string(fallbacks->unlogged) + " times since the last line)";
    if (log_warning(text + ": " + cause.message)) {
      *fallbacks = {.next_line = now + kFallbackLogInterval};
      return;
    }
  }
  ++fallbacks->unlogged;
}

}  // namespace csidh::provider
