#include "provider/x25519.h"

#include <openssl/err.h>

#include "lib/base/random.h"

namespace csidh::provider {
namespace {

/// More than OpenSSL's ladder uses, and little of an async job's 32 KiB.
constexpr std::size_t kLadderStackBytes = 4096;

}  // namespace

Result<X25519Key> X25519Key::generate(OSSL_LIB_CTX* library, OSSL_LIB_CTX* random_source) {
  SecretBytes scalar(kX25519Bytes);
  if (const Status drawn = SystemRandom(random_source).fill(scalar); !drawn) return drawn.error();
  Handle key(EVP_PKEY_new_raw_private_key_ex(library, "X25519", nullptr, scalar.data(), scalar.size()), EVP_PKEY_free);
  wipe_stack(kLadderStackBytes);
  Bytes public_key(kX25519Bytes);
  std::size_t size = public_key.size();
  if (!key || EVP_PKEY_get_raw_public_key(key.get(), public_key.data(), &size) != 1) {
    return Error{Reason::x25519_failed, "OpenSSL made no X25519 key"};
  }
  return X25519Key(library, std::move(key), std::move(public_key));
}

Result<SecretBytes> X25519Key::agree(ByteView peer_public_key) const {
  const Handle peer(
      EVP_PKEY_new_raw_public_key_ex(library_, "X25519", nullptr, peer_public_key.data(), peer_public_key.size()),
      EVP_PKEY_free);
  const std::unique_ptr<EVP_PKEY_CTX, decltype(&EVP_PKEY_CTX_free)> context(
      EVP_PKEY_CTX_new_from_pkey(library_, key_.get(), nullptr), EVP_PKEY_CTX_free);
  if (!peer || !context || EVP_PKEY_derive_init(context.get()) != 1 ||
      EVP_PKEY_derive_set_peer(context.get(), peer.get()) != 1) {
    return Error{Reason::x25519_failed, "OpenSSL could not begin X25519"};
  }

  SecretBytes secret(kX25519Bytes);
  std::size_t size = secret.size();
  ERR_set_mark();
  const bool derived = EVP_PKEY_derive(context.get(), secret.data(), &size) == 1;
  ERR_pop_to_mark();  // Hosts log the first error only, and ours says more.
  wipe_stack(kLadderStackBytes);
  if (!derived) return Error{Reason::small_order, "the X25519 key gives a secret of all zeros"};
  return secret;
}

}  // namespace csidh::provider
