// Asks a daemon. Each call opens a link of its own, so threads and forked children need share nothing.
#pragma once

#include "sdk/core/channel.h"
#include "sdk/core/exchanger.h"

namespace csidh::sdk {

class ThroughDaemon final : public Exchanger {
 public:
  /// `timeout` and `margin` are as for Channel::begin.
  ThroughDaemon(Route route, std::chrono::milliseconds timeout, std::chrono::milliseconds margin = {})
      : route_(std::move(route)), timeout_(timeout), margin_(margin) {}

  [[nodiscard]] bool holds_keys() const override { return true; }
  [[nodiscard]] std::unique_ptr<Pending> begin(std::span<Operation> operations) const override;

 private:
  Route route_;
  std::chrono::milliseconds timeout_, margin_;
};

/// Those that are worth asking for.
std::vector<Operation*> without_errors(std::span<Operation> operations);

/// Leaves its results, or an error, in each operation that was asked for.
void settle(std::span<Operation* const> asked, const Result<SecretBytes>& reply);

}  // namespace csidh::sdk
