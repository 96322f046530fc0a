#include "daemon/transport/listener.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <filesystem>

namespace csidh::transport {
namespace {

// The kernel finds a TCP client that has vanished after 90 s, and an idle daemon never has to wake for it.
constexpr int kKeepaliveIdleSeconds = 60;
constexpr int kKeepaliveIntervalSeconds = 10;
constexpr int kKeepaliveProbes = 3;

void set_option(const net::Descriptor& socket, int level, int name, int value) {
  setsockopt(socket.get(), level, name, &value, sizeof value);
}

template <class Value>
std::optional<Value> get_option(const net::Descriptor& socket, int name) {
  Value value{};
  socklen_t size = sizeof value;
  return getsockopt(socket.get(), SOL_SOCKET, name, &value, &size) == 0 ? std::optional(value) : std::nullopt;
}

net::Descriptor open_socket(int family) {
  return net::Descriptor(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

Error cannot_listen(const net::SocketAddress& address, int number = errno) {
  return net::system_error("cannot listen on " + address.address().text(), number);
}

Status remove_stale_file(const net::SocketAddress& address) {
  const std::string path = address.address().path;
  struct stat file{};
  if (lstat(path.c_str(), &file) != 0) return Ok{};
  if (!S_ISSOCK(file.st_mode)) return Error{Code::already_exists, path + " exists, and is not a socket"};
  const net::Descriptor probe = open_socket(AF_UNIX);
  if (connect(probe.get(), address.get(), address.size) == 0 || errno == EAGAIN) {
    return Error{Code::already_exists, "another daemon is already listening on " + address.address().text()};
  }
  if (errno != ECONNREFUSED || unlink(path.c_str()) != 0) return cannot_listen(address);
  return Ok{};
}

}  // namespace

void Listener::Unlink::operator()(SocketFile* file) const {
  struct stat now{};
  if (lstat(file->path.c_str(), &now) == 0 && now.st_dev == file->identity.st_dev &&
      now.st_ino == file->identity.st_ino) {
    unlink(file->path.c_str());
  }
  delete file;
}

Result<Listener> Listener::bind(const net::SocketAddress& address, const SocketAccess& access) {
  Listener listener(open_socket(address.family()));
  if (!listener.socket_) return cannot_listen(address);
  const Status bound = address.family() == AF_UNIX ? listener.bind_unix(address, access) : listener.bind_tcp(address);
  if (!bound) return bound.error();
  if (listen(listener.descriptor(), SOMAXCONN) != 0 ||
      getsockname(listener.descriptor(), listener.address_.get(), &listener.address_.size) != 0) {
    return cannot_listen(address);
  }
  return listener;
}

Status Listener::bind_unix(const net::SocketAddress& address, const SocketAccess& access) {
  const std::filesystem::path path = address.address().path;
  // The default folder is under /run, which is empty after a boot.
  if (path.has_parent_path() && mkdir(path.parent_path().c_str(), 0755) != 0 && errno != EEXIST) {
    return cannot_listen(address);
  }
  if (const Status removed = remove_stale_file(address); !removed) return removed;
  SocketFile file{path};
  if (::bind(descriptor(), address.get(), address.size) != 0 || lstat(path.c_str(), &file.identity) != 0) {
    return cannot_listen(address);
  }
  file_.reset(new SocketFile(file));
  // Nobody can connect before we listen, so the file's first mode lets nobody in.
  if (access.group && lchown(path.c_str(), -1, *access.group) != 0) {
    return net::system_error("cannot set the group of " + file.path);
  }
  if (chmod(path.c_str(), access.mode) != 0) return net::system_error("cannot set the mode of " + file.path);
  return Ok{};
}

Status Listener::bind_tcp(const net::SocketAddress& address) {
  set_option(socket_, SOL_SOCKET, SO_REUSEADDR, 1);
  // So that [::] and 0.0.0.0 can both be listed, and mean the same on every system.
  if (address.family() == AF_INET6) set_option(socket_, IPPROTO_IPV6, IPV6_V6ONLY, 1);
  if (::bind(descriptor(), address.get(), address.size) != 0) return cannot_listen(address);
  return Ok{};
}

Result<Listener> Listener::inherit(net::Descriptor socket) {
  const std::string name = "the inherited descriptor " + std::to_string(socket.get());
  Listener listener(std::move(socket));
  if (get_option<int>(listener.socket_, SO_TYPE) != SOCK_STREAM ||
      get_option<int>(listener.socket_, SO_ACCEPTCONN) != 1) {
    return Error{Code::failed_precondition, name + " is not a listening stream socket; use ListenStream="};
  }
  if (getsockname(listener.descriptor(), listener.address_.get(), &listener.address_.size) != 0 ||
      fcntl(listener.descriptor(), F_SETFL, O_NONBLOCK) != 0) {
    return net::system_error(name);
  }
  if (const int family = listener.address_.family(); family != AF_UNIX && family != AF_INET && family != AF_INET6) {
    return Error{Code::failed_precondition, name + " is neither a unix socket nor TCP"};
  }
  return listener;
}

Accepted Listener::accept() {
  net::SocketAddress peer;
  net::Descriptor socket(accept4(descriptor(), peer.get(), &peer.size, SOCK_CLOEXEC));
  if (!socket) return {};
  if (address_.family() == AF_UNIX) {
    const std::optional<ucred> who = get_option<ucred>(socket, SO_PEERCRED);
    if (!who) return {};
    return {std::move(socket), "uid " + std::to_string(who->uid) + " pid " + std::to_string(who->pid), who->uid};
  }
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, kKeepaliveIdleSeconds);
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, kKeepaliveIntervalSeconds);
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, kKeepaliveProbes);
  return {std::move(socket), peer.address().text()};
}

}  // namespace csidh::transport
