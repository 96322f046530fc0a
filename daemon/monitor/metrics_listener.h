// The sockets of the metrics listener. It has a thread of its own, so a slow visitor never holds up a key exchange.
#pragma once

#include <chrono>
#include <list>

#include "daemon/monitor/pages.h"
#include "lib/base/thread.h"
#include "lib/net/descriptor.h"

namespace csidh::monitor {

/// The small HTTP libraries give each connection a thread for as long as bytes trickle in, and bound neither the
/// connections that wait nor a request's size. Hence this loop.
class MetricsListener {
 public:
  /// Beyond this many, the oldest connection is closed.
  static constexpr std::size_t kMaxVisitors = 32;
  static constexpr std::size_t kMaxRequestLineBytes = 2048;
  static constexpr std::chrono::seconds kMaxVisit{5};

  static Result<std::unique_ptr<MetricsListener>> start(const std::string& host, std::uint16_t port,
                                                        PageSources sources);
  ~MetricsListener();

  [[nodiscard]] std::uint16_t port() const { return port_; }

 private:
  struct Visitor {
    net::Descriptor socket;
    std::chrono::steady_clock::time_point leaves_by;
    std::string input;
    std::string output;
    bool answered = false;
  };

  explicit MetricsListener(PageSources sources) : sources_(std::move(sources)) {}

  Status listen_on(const std::string& host, std::uint16_t port);
  void run();
  bool serve_once();
  void admit();

  /// False when the visit is over.
  bool serve(Visitor& visitor) const;

  PageSources sources_;
  net::Descriptor socket_;
  net::Descriptor stop_;
  std::uint16_t port_ = 0;
  std::list<Visitor> visitors_;  ///< The oldest is first.
  std::unique_ptr<Thread> thread_;
};

}  // namespace csidh::monitor
