#include "provider/offload.h"

#include <algorithm>

#include "sdk/core/through_daemon.h"

namespace csidh::provider {

std::optional<sdk::Wait> Offload::advance(net::Time now) {
  now_ = now;
  while (passed_over_ < daemons_.size()) {
    if (const std::optional<sdk::Wait> wait = ask_daemon()) return wait;
    call_.reset();
    const std::optional<Error>& error = operation_.error;
    if (!error || refuses_public_key(*error) || error->reason == Reason::out_of_descriptors) return std::nullopt;
    // Any other refusal of an argument, such as UNKNOWN_SUITE, is that daemon's shortcoming.
    move_on(*std::exchange(operation_.error, std::nullopt));
  }
  operation_.error = Error{overloaded_ ? Reason::daemon_overloaded : Reason::daemon_unavailable, failures_};
  return std::nullopt;
}

sdk::Route Offload::route() {
  return {"it", [this] {
            auto link = open_shared_link(daemons_[daemon_], sleeper_, now_, spread);
            connected_ = static_cast<bool>(link);
            return link;
          }};
}

std::optional<sdk::Wait> Offload::ask_daemon() {
  if (!probe_ && !call_ && silence_[daemon_].lasts) {
    const bool is_long = silence_[daemon_].next_long_probe.load() <= now_;
    if (is_long) silence_[daemon_].next_long_probe = now_ + kLongProbeInterval;
    probe_ = std::make_unique<sdk::Channel>(route());
    probe_->begin(sdk::status_request(), std::min(timeout_, is_long ? kLongProbeTimeout : kProbeTimeout));
  }
  if (probe_) {
    if (const std::optional<sdk::Wait> wait = probe_->advance(now_)) return wait;
    if (const auto reply = std::exchange(probe_, nullptr)->take_reply(); !reply) {
      operation_.error = reply.error();
      return std::nullopt;
    }
    silence_[daemon_].lasts = false;
  }
  // With the margin, a daemon that is merely busy says so before we give up, which is how overload differs from a hang.
  if (!call_) call_ = sdk::ThroughDaemon(route(), timeout_, timeout_ / 10).begin({&operation_, 1});
  return call_->advance(now_);
}

void Offload::move_on(const Error& error) {
  // A daemon that hung up or is shutting down may already have a successor on the same socket.
  if (connected_ && error.code == Code::unavailable && !std::exchange(reconnected_, true)) return;

  if (error.reason == Reason::timed_out || error.reason == Reason::backlog_full) {
    if (!silence_[daemon_].lasts.exchange(true)) silence_[daemon_].next_long_probe = now_ + kLongProbeInterval;
  } else {
    overloaded_ |= error.code == Code::resource_exhausted || error.code == Code::deadline_exceeded;
  }
  if (!failures_.empty()) failures_ += "; ";
  failures_ += connected_ ? daemons_[daemon_].text() + ": " + error.text() : error.text();
  reconnected_ = false;
  ++passed_over_;
  daemon_ = (daemon_ + 1) % daemons_.size();
}

}  // namespace csidh::provider
