// Blocking calls over a link, one at a time.
#pragma once

#include <functional>
#include <memory>

#include "lib/client/link.h"
#include "lib/net/address.h"
#include "lib/net/poll.h"

namespace csidh::client {

/// Connects on its first call, and again after a failure. It never sends a request twice.
class WaitingChannel final : public Channel {
 public:
  using Opener = std::function<Result<std::unique_ptr<Link>>()>;

  WaitingChannel(const net::Address& address, Opener open) : name_(address.text()), open_(std::move(open)) {}

  /// For the native protocol.
  explicit WaitingChannel(const net::Address& address);

  Result<SecretBytes> exchange(const Request& request, std::chrono::milliseconds timeout) override;

 private:
  Status connect(net::Time deadline);
  Result<SecretBytes> await(RequestId id, net::Time deadline);

  std::string name_;
  Opener open_;
  std::unique_ptr<Link> link_;
};

}  // namespace csidh::client
