#include "daemon/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace csidh::daemon {
namespace {

/// For listeners, scrapes of the metrics and the files of a reload.
constexpr rlim_t kSpareDescriptors = 64;

}  // namespace

Status forbid_memory_dumps() {
  const rlimit none{};
  if (setrlimit(RLIMIT_CORE, &none) != 0 || prctl(PR_SET_DUMPABLE, 0) != 0) {
    return net::system_error("cannot turn off core dumps");
  }
  return Ok{};
}

void fill_standard_descriptors() {
  for (int number = STDIN_FILENO; number <= STDERR_FILENO; ++number) {
    if (fcntl(number, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
}

void exit_soon(int code) {
  static volatile std::sig_atomic_t exit_code = 0;
  exit_code = code;
  std::signal(SIGTTOU, SIG_IGN);
  std::signal(SIGALRM, [](int /*signal*/) { _exit(exit_code); });
  alarm(1);
}

std::size_t make_room_for_connections(std::size_t wanted) {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return wanted;
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  if (setrlimit(RLIMIT_NOFILE, &raised) == 0) limit = raised;
  return std::min<rlim_t>(wanted, limit.rlim_cur - std::min(kSpareDescriptors, limit.rlim_cur / 2));
}

Result<Signals> Signals::create() {
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t set;
  sigemptyset(&set);
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&set, number);
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  Signals signals;
  signals.descriptor_ = net::Descriptor(signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC));
  if (!signals.descriptor_) return net::system_error("cannot receive signals");
  return signals;
}

std::optional<int> Signals::next() {
  signalfd_siginfo signal{};
  if (read(descriptor(), &signal, sizeof signal) != sizeof signal) return std::nullopt;
  return static_cast<int>(signal.ssi_signo);
}

Result<std::vector<net::Descriptor>> inherited_sockets() {
  const int count = sd_listen_fds(1);
  if (count < 0) return net::system_error("cannot take the sockets that LISTEN_FDS promises", -count);
  std::vector<net::Descriptor> sockets;
  sockets.reserve(count);
  for (int i = 0; i < count; ++i) sockets.emplace_back(SD_LISTEN_FDS_START + i);
  return sockets;
}

void notify_manager(const std::string& state) { sd_notify(0, state.c_str()); }

std::optional<std::chrono::microseconds> watchdog_timeout() {
  std::uint64_t microseconds = 0;
  if (sd_watchdog_enabled(0, &microseconds) <= 0) return std::nullopt;
  return std::chrono::microseconds(microseconds);
}

}  // namespace csidh::daemon
