#include "tools/doctor/tls.h"

#include <openssl/err.h>
#include <openssl/evp.h>

#include <memory>

#include "lib/base/openssl_error.h"
#include "lib/net/poll.h"
#include "lib/net/socket.h"

namespace csidh::doctor {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Status converse(net::Socket& socket, TlsClient& tls, std::chrono::steady_clock::time_point deadline) {
  for (;;) {
    net::ByteQueue input;
    const Status connection = socket.receive(input);
    const Result<bool> accepted = tls.greet(socket, input.view(), connection);
    if (!accepted || *accepted) return accepted.status();

    pollfd watched = socket.watch();
    if (std::chrono::steady_clock::now() >= deadline || net::poll_until({&watched, 1}, deadline) == 0) {
      return Error{Code::deadline_exceeded, "no answer came in time"};
    }
  }
}

}  // namespace

bool has_default_algorithms() {
  const Owned<EVP_KEYMGMT> x25519(EVP_KEYMGMT_fetch(nullptr, "X25519", nullptr), EVP_KEYMGMT_free);
  ERR_clear_error();
  return x25519 != nullptr;
}

Status make_key_share(const std::string& group) {
  const Owned<EVP_PKEY_CTX> context(EVP_PKEY_CTX_new_from_name(nullptr, group.c_str(), nullptr), EVP_PKEY_CTX_free);
  EVP_PKEY* key = nullptr;
  if (!context || EVP_PKEY_keygen_init(context.get()) != 1 || EVP_PKEY_generate(context.get(), &key) != 1) {
    return Error{Code::unavailable, openssl_cause()};
  }
  EVP_PKEY_free(key);
  return Ok{};
}

Status shake_hands(const net::Address& server, const TlsSettings& settings, std::chrono::milliseconds timeout) {
  const auto context = TlsContext::create(settings);
  auto tls = context ? TlsClient::create(*context) : context.error();
  if (!tls) return tls.error();
  const auto targets = net::resolve(server);
  auto socket = targets ? net::Socket::connect_to_any(*targets, timeout) : targets.error();
  if (!socket) return Error{Code::not_found, socket.error().message};
  Status done = converse(*socket, *tls, std::chrono::steady_clock::now() + timeout);
  if (done || done.error().message.find("alert illegal parameter") == std::string::npos) return done;
  return Error{Code::aborted, done.error().message};
}

}  // namespace csidh::doctor
