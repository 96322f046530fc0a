// The classical half of a hybrid group.
#pragma once

#include <openssl/evp.h>

#include <memory>

#include "lib/base/bytes.h"
#include "lib/base/result.h"
#include "lib/base/secret.h"

namespace csidh::provider {

/// Of a public key, and of a secret.
inline constexpr std::size_t kX25519Bytes = 32;

class X25519Key {
 public:
  static Result<X25519Key> generate(OSSL_LIB_CTX* library, OSSL_LIB_CTX* random_source);

  [[nodiscard]] ByteView public_key() const { return public_key_; }

  /// Refuses a point of small order, as TLS 1.3 demands.
  [[nodiscard]] Result<SecretBytes> agree(ByteView peer_public_key) const;

 private:
  using Handle = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

  X25519Key(OSSL_LIB_CTX* library, Handle key, Bytes public_key)
      : library_(library), key_(std::move(key)), public_key_(std::move(public_key)) {}

  OSSL_LIB_CTX* library_;
  Handle key_;
  Bytes public_key_;
};

}  // namespace csidh::provider
