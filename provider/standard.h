// The standard half of a hybrid group, as a KEM. The host's OpenSSL computes it, with the host's generator.
#pragma once

#include <openssl/evp.h>

#include <memory>

#include "lib/base/bytes.h"
#include "lib/base/result.h"
#include "lib/base/secret.h"
#include "provider/groups.h"

namespace csidh::provider {

bool is_available(const Standard& standard, OSSL_LIB_CTX* library);

struct StandardAnswer {
  Bytes share;
  SecretBytes secret;
};

/// A client's key pair. A bad share of the peer's is refused with Code::invalid_argument.
class StandardKey {
 public:
  static Result<StandardKey> generate(const Standard& standard, OSSL_LIB_CTX* library);

  /// The server's side.
  static Result<StandardAnswer> encapsulate(const Standard& standard, OSSL_LIB_CTX* library, ByteView client_share);

  [[nodiscard]] Result<Bytes> share() const;
  [[nodiscard]] Result<SecretBytes> decapsulate(ByteView server_share) const;

 private:
  using Context = std::unique_ptr<EVP_PKEY_CTX, decltype(&EVP_PKEY_CTX_free)>;

  StandardKey(const Standard& standard, OSSL_LIB_CTX* library) : standard_(&standard), library_(library) {}

  /// With no share, a fresh key pair.
  static Result<StandardKey> make(const Standard& standard, OSSL_LIB_CTX* library, ByteView share);
  [[nodiscard]] Context context() const;
  [[nodiscard]] Error failure() const;

  const Standard* standard_;
  OSSL_LIB_CTX* library_;
  std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key_{nullptr, EVP_PKEY_free};
};

}  // namespace csidh::provider
