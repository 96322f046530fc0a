// Addresses as people write them, `unix:PATH` or `HOST:PORT`, and as sockets take them.
#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/result.h"

namespace csidh::net {

struct Address {
  std::string path;  ///< Of a unix socket. Empty for TCP.
  std::string host;  ///< A name or an IP address, without brackets.
  std::uint16_t port = 0;

  [[nodiscard]] bool is_unix() const { return !path.empty(); }

  /// In the form that parse_address reads.
  [[nodiscard]] std::string text() const;

  friend bool operator==(const Address&, const Address&) = default;
};

/// An IPv6 host stands in brackets. Port 0 lets a listener take any free port. Refuses with BAD_ADDRESS.
Result<Address> parse_address(std::string_view text);

/// What `bind` and `connect` take.
struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
  [[nodiscard]] sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  [[nodiscard]] int family() const { return storage.ss_family; }

  /// In 127.0.0.0/8, whether as IPv4 or mapped into IPv6, or ::1.
  [[nodiscard]] bool is_loopback() const;

  /// With a numeric host.
  [[nodiscard]] Address address() const;
};

/// At least one, each once. It blocks only to look up a host name.
Result<std::vector<SocketAddress>> resolve(const Address& address);

}  // namespace csidh::net
