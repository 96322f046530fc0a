#include "provider/standard.h"

#include <openssl/core_names.h>
#include <openssl/err.h>

namespace csidh::provider {
namespace {

/// Runs OpenSSL's arithmetic, and gives whether it succeeded.
bool quietly(const auto& compute) {
  constexpr std::size_t kUsedStackBytes =
      8192;  // More than X25519 or ML-KEM uses, and little of an async job's 32 KiB.
  ERR_set_mark();
  const bool succeeded = compute();
  ERR_pop_to_mark();  // Hosts log the first error only, and ours says more.
  wipe_stack(kUsedStackBytes);
  return succeeded;
}

Error bad_share(const Standard& standard) {
  if (!standard.is_kem) return {Reason::small_order, "the X25519 key gives a secret of all zeros"};
  return {Reason::bad_share, std::string("OpenSSL refuses the ") + standard.name + " part of the share"};
}

}  // namespace

bool is_available(const Standard& standard, OSSL_LIB_CTX* library) {
  ERR_set_mark();
  const std::unique_ptr<EVP_KEYMGMT, decltype(&EVP_KEYMGMT_free)> found(
      EVP_KEYMGMT_fetch(library, standard.name, nullptr), EVP_KEYMGMT_free);
  ERR_pop_to_mark();
  return found != nullptr;
}

Result<StandardKey> StandardKey::make(const Standard& standard, OSSL_LIB_CTX* library, ByteView share) {
  StandardKey made(standard, library);
  const Context context(EVP_PKEY_CTX_new_from_name(library, standard.name, nullptr), EVP_PKEY_CTX_free);
  EVP_PKEY* key = nullptr;
  const auto begin = share.empty() ? EVP_PKEY_keygen_init : EVP_PKEY_paramgen_init;
  if (!context || !quietly([&] { return begin(context.get()) == 1 && EVP_PKEY_generate(context.get(), &key) == 1; })) {
    return made.failure();
  }
  made.key_.reset(key);
  if (share.empty() ||
      quietly([&] { return EVP_PKEY_set1_encoded_public_key(key, share.data(), share.size()) == 1; })) {
    return made;
  }
  return bad_share(standard);
}

Result<StandardKey> StandardKey::generate(const Standard& standard, OSSL_LIB_CTX* library) {
  return make(standard, library, {});
}

Result<Bytes> StandardKey::share() const {
  Bytes share(standard_->client_share_bytes);
  std::size_t size = 0;
  const int got = EVP_PKEY_get_octet_string_param(key_.get(), OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY, share.data(),
                                                  share.size(), &size);
  if (got != 1 || size != share.size()) return failure();
  return share;
}

Result<StandardAnswer> StandardKey::encapsulate(const Standard& standard, OSSL_LIB_CTX* library,
                                                ByteView client_share) {
  const auto key = make(standard, library, standard.is_kem ? client_share : ByteView());
  if (!key) return key.error();
  if (!standard.is_kem) {
    auto share = key->share();
    auto secret = share ? key->decapsulate(client_share) : share.error();
    if (!secret) return secret.error();
    return StandardAnswer{*std::move(share), *std::move(secret)};
  }
  const Context context = key->context();
  if (!context || EVP_PKEY_encapsulate_init(context.get(), nullptr) != 1) return key->failure();
  StandardAnswer answer{Bytes(standard.server_share_bytes), SecretBytes(standard.secret_bytes)};
  std::size_t share_size = answer.share.size(), secret_size = answer.secret.size();
  const bool succeeded = quietly([&] {
    return EVP_PKEY_encapsulate(context.get(), answer.share.data(), &share_size, answer.secret.data(), &secret_size) ==
           1;
  });
  if (!succeeded) return bad_share(standard);
  return answer;
}

Result<SecretBytes> StandardKey::decapsulate(ByteView server_share) const {
  const Context owned = context();
  EVP_PKEY_CTX* const context = owned.get();
  if (context == nullptr) return failure();
  if (standard_->is_kem) {
    if (EVP_PKEY_decapsulate_init(context, nullptr) != 1) return failure();
  } else {
    const auto peer = make(*standard_, library_, server_share);
    if (!peer) return peer.error();
    if (EVP_PKEY_derive_init(context) != 1 || EVP_PKEY_derive_set_peer(context, peer->key_.get()) != 1)
      return failure();
  }
  SecretBytes secret(standard_->secret_bytes);
  std::size_t size = secret.size();
  const bool succeeded = quietly([&] {
    return standard_->is_kem
               ? EVP_PKEY_decapsulate(context, secret.data(), &size, server_share.data(), server_share.size()) == 1
               : EVP_PKEY_derive(context, secret.data(), &size) == 1;
  });
  if (!succeeded) return bad_share(*standard_);
  return secret;
}

StandardKey::Context StandardKey::context() const {
  return {EVP_PKEY_CTX_new_from_pkey(library_, key_.get(), nullptr), EVP_PKEY_CTX_free};
}

Error StandardKey::failure() const {
  return {Reason::x25519_failed, std::string("OpenSSL could not compute ") + standard_->name};
}

}  // namespace csidh::provider
