// Asks one daemon after another. Time is an argument.
#pragma once

#include "provider/instance.h"
#include "provider/shared_link.h"
#include "sdk/core/channel.h"

namespace csidh::provider {

/// How long a daemon that went silent gets to show that it is back, before it is passed over.
inline constexpr std::chrono::milliseconds kProbeTimeout{100};

/// A daemon behind a distant relay needs longer to connect and answer, so now and then one probe waits this long.
inline constexpr std::chrono::milliseconds kLongProbeTimeout{1000};
inline constexpr std::chrono::seconds kLongProbeInterval{10};

/// Fails with Code::invalid_argument for a bad key, Code::resource_exhausted if a daemon was too busy and no other
/// served, and otherwise Code::unavailable.
class Offload final : public sdk::Pending {
 public:
  /// All must outlive it. It begins with the daemon at `first`, counted round the list.
  Offload(Operation& operation, const GroupSettings& group, const std::vector<net::Address>& daemons,
          std::span<Silence> silence, Sleeper& sleeper, std::size_t first = 0)
      : operation_(operation),
        timeout_(group.daemon_timeout),
        daemons_(daemons),
        silence_(silence),
        sleeper_(sleeper),
        daemon_(first % daemons.size()) {}

  std::optional<sdk::Wait> advance(net::Time now) override;

  Spread spread = Spread::over_connections;

 private:
  sdk::Route route();
  std::optional<sdk::Wait> ask_daemon();
  void move_on(const Error& error);

  Operation& operation_;
  std::chrono::milliseconds timeout_;
  const std::vector<net::Address>& daemons_;
  std::span<Silence> silence_;
  Sleeper& sleeper_;

  std::size_t daemon_;
  std::size_t passed_over_ = 0;
  net::Time now_;
  std::unique_ptr<sdk::Channel> probe_;
  std::unique_ptr<sdk::Pending> call_;
  bool connected_ = false;
  bool reconnected_ = false;

  bool overloaded_ = false;
  std::string failures_;
};

}  // namespace csidh::provider
