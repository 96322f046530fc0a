// Whole key exchanges and the KEM, for callers that simply wait for the answer.
#pragma once

#include "daemon/groupaction/engine.h"

namespace csidh {

inline constexpr std::size_t kKemSecretBytes = 32;

/// The curve that each task reaches, for any number of tasks of one suite. Batches them where that pays.
Result<std::vector<SecretBytes>> act(const Engine& engine, std::span<const Task> tasks, Random& random);

/// Only for what a key's action on the base curve gave.
Bytes publish(const SecretBytes& curve);

Result<Bytes> public_key_of(const Engine& engine, const PrivateKey& key, Random& random);

/// Validates the peer's key, and gives the shared curve. That is not yet a key: see kem_secret.
Result<SecretBytes> derive(const Engine& engine, const PrivateKey& key, ByteView peer_public_key, Random& random);

/// SHA3-256("csidhd kem v1" ‖ shared curve ‖ ciphertext ‖ recipient's public key).
Result<SecretBytes> kem_secret(ByteView shared_curve, ByteView ciphertext, ByteView recipient_public_key,
                               OSSL_LIB_CTX* library = nullptr);

struct Encapsulation {
  Bytes ciphertext;
  SecretBytes shared_secret;
};

Result<Encapsulation> encapsulate(const Engine& engine, const Suite& suite, ByteView public_key, Random& random,
                                  OSSL_LIB_CTX* library = nullptr);

/// `public_key` is the public half of `key`. Only its length is checked.
Result<SecretBytes> decapsulate(const Engine& engine, const PrivateKey& key, ByteView public_key, ByteView ciphertext,
                                Random& random, OSSL_LIB_CTX* library = nullptr);

}  // namespace csidh
