// A TLS client on bytes in memory, so that its caller decides when to wait and on which thread to compute.
#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

#include "lib/base/result.h"
#include "lib/net/socket.h"

namespace csidh {

/// Paths of PEM files. Each may be empty.
struct TlsFiles {
  std::string ca, cert, cert_key;
};

struct TlsSettings {
  TlsFiles files;
  std::string server_name;  ///< A host name or IP address, which the certificate must match.
  bool verify = true;       ///< Against `files.ca`, or else the system's authorities.
  bool http2 = false;       ///< Asks for it through ALPN.
  std::string group;        ///< If set, the only group offered, in TLS 1.3 only.
};

/// Copies share their state, and are safe from many threads.
class TlsContext {
 public:
  /// An unknown group has the reason UNKNOWN_GROUP.
  static Result<TlsContext> create(const TlsSettings& settings);

 private:
  friend class TlsClient;
  TlsContext() = default;

  std::shared_ptr<SSL_CTX> context_;
  std::string server_name_;
};

class TlsClient {
 public:
  static Result<TlsClient> create(const TlsContext& context);

  /// Takes bytes from the server, and goes as far with the handshake as they allow. The first call, which needs none,
  /// makes the key share. What the server has said, decrypted, is appended to `plaintext`.
  Status receive(ByteView input, net::ByteQueue& plaintext);

  [[nodiscard]] bool established() const;

  /// Needs established().
  Status send(ByteView plaintext);

  /// For a handshake that carries no data, in place of the functions above. Takes what the server has sent, and how
  /// reading it ended. Sends our part and a goodbye, and gives whether the server has accepted the handshake. One that
  /// asked for a certificate says so only after our last word; its refusal has Code::permission_denied.
  Result<bool> greet(net::Socket& socket, ByteView input, const Status& connection);

  /// Whether `greet` has checked the server's flight, and so found that both ends have the same secret.
  [[nodiscard]] bool said_goodbye() const;

  /// Appends the bytes that should go to the server.
  void take_output(net::ByteQueue& output);

 private:
  TlsClient() = default;

  [[nodiscard]] Error failure() const;
  Result<bool> read_verdict(ByteView input, const Status& connection);

  std::unique_ptr<SSL, void (*)(SSL*)> connection_{nullptr, nullptr};
};

}  // namespace csidh
