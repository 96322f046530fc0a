#include "daemon/monitor/metrics_listener.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <thread>

#include "lib/net/address.h"
#include "lib/net/poll.h"

namespace csidh::monitor {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kStackBytes = 256 * 1024;

/// Without descriptors or memory, trying again at once would spin.
constexpr std::chrono::milliseconds kPauseWhenExhausted(100);

}  // namespace

Result<std::unique_ptr<MetricsListener>> MetricsListener::start(const std::string& host, std::uint16_t port,
                                                                PageSources sources) {
  std::unique_ptr<MetricsListener> listener(new MetricsListener(std::move(sources)));
  if (const Status listening = listener->listen_on(host, port); !listening) return listening.error();
  listener->stop_ = net::Descriptor(eventfd(0, EFD_CLOEXEC));
  if (!listener->stop_) return net::system_error("cannot make an eventfd");
  auto thread = Thread::start("csidhd-metrics", kStackBytes, [self = listener.get()] { self->run(); });
  if (!thread) return thread.error();
  listener->thread_ = *std::move(thread);
  return listener;
}

MetricsListener::~MetricsListener() {
  if (thread_) eventfd_write(stop_.get(), 1);
}

Status MetricsListener::listen_on(const std::string& host, std::uint16_t port) {
  const net::Address address{.host = host, .port = port};
  const std::string attempt = "cannot serve metrics on " + address.text();
  auto resolved = net::resolve(address);
  if (!resolved) return resolved.error();
  // Of a name with several addresses, probes are most likely to try IPv4.
  const auto chosen = std::ranges::find(*resolved, AF_INET, &net::SocketAddress::family);
  net::SocketAddress& local = chosen != resolved->end() ? *chosen : resolved->front();

  const int on = 1;
  socket_ = net::Descriptor(socket(local.family(), SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket_ || setsockopt(socket_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(socket_.get(), local.get(), local.size) != 0 || listen(socket_.get(), SOMAXCONN) != 0 ||
      getsockname(socket_.get(), local.get(), &local.size) != 0) {
    return net::system_error(attempt);
  }
  port_ = local.address().port;
  return Ok{};
}

void MetricsListener::run() {
  for (bool going = true; going;) {
    try {
      going = serve_once();
    } catch (const std::bad_alloc&) {
      visitors_.clear();
      std::this_thread::sleep_for(kPauseWhenExhausted);
    }
  }
}

bool MetricsListener::serve_once() {
  std::vector<pollfd> watched{{stop_.get(), POLLIN}, {socket_.get(), POLLIN}};
  for (const Visitor& visitor : visitors_) {
    watched.push_back({visitor.socket.get(), static_cast<short>(visitor.output.empty() ? POLLIN : POLLOUT)});
  }
  const auto until = visitors_.empty() ? std::nullopt : std::optional(visitors_.front().leaves_by);
  if (net::poll_until(watched, until) < 0) std::this_thread::sleep_for(kPauseWhenExhausted);
  if (watched[0].revents != 0) return false;

  auto event = watched.begin() + 2;
  for (auto visitor = visitors_.begin(); visitor != visitors_.end(); ++event) {
    const bool stays = (event->revents == 0 || serve(*visitor)) && Clock::now() < visitor->leaves_by;
    visitor = stays ? std::next(visitor) : visitors_.erase(visitor);
  }
  if (watched[1].revents != 0) admit();
  return true;
}

void MetricsListener::admit() {
  net::Descriptor accepted(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!accepted) {
    if (errno != EAGAIN && errno != ECONNABORTED) std::this_thread::sleep_for(kPauseWhenExhausted);
    return;
  }
  if (visitors_.size() == kMaxVisitors) visitors_.pop_front();
  visitors_.push_back({std::move(accepted), Clock::now() + kMaxVisit});
}

bool MetricsListener::serve(Visitor& visitor) const {
  const int socket = visitor.socket.get();
  if (visitor.output.empty()) {
    std::array<char, kMaxRequestLineBytes> buffer;
    const ssize_t count = recv(socket, buffer.data(), buffer.size(), 0);
    if (count <= 0) return count < 0 && errno == EAGAIN;
    // The rest is read until the visitor closes. Unread bytes would reset the connection and lose the response.
    if (visitor.answered) return true;

    visitor.input.append(buffer.data(), count);
    const std::size_t length = std::min(visitor.input.find_first_of("\r\n"), visitor.input.size());
    if (length > kMaxRequestLineBytes) return false;
    if (length == visitor.input.size()) return true;
    visitor.output = http_response(std::string_view(visitor.input).substr(0, length), sources_);
    visitor.answered = true;
  }
  const ssize_t count = send(socket, visitor.output.data(), visitor.output.size(), MSG_NOSIGNAL);
  if (count < 0) return errno == EAGAIN;
  visitor.output.erase(0, count);
  if (visitor.output.empty()) {
    visitor.output.shrink_to_fit();
    shutdown(socket, SHUT_WR);
  }
  return true;
}

}  // namespace csidh::monitor
