#include "lib/net/address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "lib/base/bytes.h"
#include "lib/base/parse_number.h"

namespace csidh::net {
namespace {

constexpr std::string_view kUnixScheme = "unix:";
constexpr std::size_t kMaxPathBytes = sizeof(sockaddr_un::sun_path) - 1;

Error bad_address(std::string_view text, const std::string& problem) {
  return {Reason::bad_address, "the address " + in_quotes(text, 160) + " " + problem};
}

Result<Address> parse_unix(std::string_view text) {
  const std::string_view path = text.substr(kUnixScheme.size());
  if (path.empty()) return bad_address(text, "has no path");
  if (path.find('\0') != path.npos) return bad_address(text, "has a NUL in its path");
  if (path.size() > kMaxPathBytes) {
    return bad_address(text, "has a path of more than " + std::to_string(kMaxPathBytes) + " bytes");
  }
  return Address{.path = std::string(path)};
}

bool is_host_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
         std::string_view(".-_:%").find(c) != std::string_view::npos;
}

Result<Address> parse_tcp(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (text.find("://") != text.npos) return bad_address(text, "is a URL; write unix:PATH or HOST:PORT");
  if (text.find('/') != text.npos) return bad_address(text, "looks like a path; write unix:PATH");
  if (colon == text.npos || text.ends_with(']')) return bad_address(text, "is neither unix:PATH nor HOST:PORT");

  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
    if (host.find(':') == host.npos) return bad_address(text, "has brackets, which are only for an IPv6 host");
  } else if (host.find(':') != host.npos) {
    return bad_address(text, "needs brackets around its IPv6 host, as in [::1]:50051");
  }
  if (host.empty()) return bad_address(text, "has no host; 127.0.0.1 is this machine, 0.0.0.0 every interface");
  if (!std::ranges::all_of(host, is_host_character)) return bad_address(text, "has a malformed host");

  const auto port = parse_number<std::uint16_t>(text.substr(colon + 1));
  if (!port) return bad_address(text, "needs a port from 0 to 65535");
  return Address{.host = std::string(host), .port = *port};
}

template <class Family>
Family as(const SocketAddress& address) {
  Family specific;
  std::memcpy(&specific, &address.storage, sizeof specific);
  return specific;
}

SocketAddress copy_of(const void* address, socklen_t size) {
  SocketAddress copy{.size = size};
  std::memcpy(&copy.storage, address, size);
  return copy;
}

}  // namespace

std::string Address::text() const {
  if (is_unix()) return std::string(kUnixScheme) + path;
  return (host.find(':') == host.npos ? host : "[" + host + "]") + ":" + std::to_string(port);
}

Result<Address> parse_address(std::string_view text) {
  return text.starts_with(kUnixScheme) ? parse_unix(text) : parse_tcp(text);
}

bool SocketAddress::is_loopback() const {
  if (family() == AF_INET) return ntohl(as<sockaddr_in>(*this).sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
  if (family() != AF_INET6) return false;
  const in6_addr host = as<sockaddr_in6>(*this).sin6_addr;
  return IN6_IS_ADDR_LOOPBACK(&host) || (IN6_IS_ADDR_V4MAPPED(&host) && host.s6_addr[12] == IN_LOOPBACKNET);
}

Address SocketAddress::address() const {
  if (family() == AF_UNIX) {
    const auto local = as<sockaddr_un>(*this);
    const std::string path(local.sun_path, strnlen(local.sun_path, sizeof local.sun_path));
    return {.path = path.empty() ? "@" : path};
  }
  std::array<char, NI_MAXHOST> host{};
  getnameinfo(get(), size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  const in_port_t port = family() == AF_INET ? as<sockaddr_in>(*this).sin_port : as<sockaddr_in6>(*this).sin6_port;
  return {.host = host.data(), .port = ntohs(port)};
}

Result<std::vector<SocketAddress>> resolve(const Address& address) {
  if (address.is_unix()) {
    sockaddr_un local{.sun_family = AF_UNIX};
    if (address.path.size() > kMaxPathBytes) return bad_address(address.text(), "has too long a path");
    address.path.copy(local.sun_path, kMaxPathBytes);
    return std::vector{copy_of(&local, sizeof local)};
  }

  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* list = nullptr;
  if (const int error = getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &list)) {
    return Error{Code::unavailable, "cannot find the host " + in_quotes(address.host) + ": " + gai_strerror(error)};
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(list, freeaddrinfo);
  std::vector<SocketAddress> found;
  for (const addrinfo* entry = list; entry != nullptr; entry = entry->ai_next) {
    const SocketAddress next = copy_of(entry->ai_addr, entry->ai_addrlen);
    if (std::ranges::count(found, next.address(), &SocketAddress::address) == 0) found.push_back(next);
  }
  return found;
}

}  // namespace csidh::net
