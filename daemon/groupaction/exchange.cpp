#include "daemon/groupaction/exchange.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>

#include "daemon/groupaction/validation.h"
#include "lib/base/declassify.h"

namespace csidh {

Result<std::vector<SecretBytes>> act(const Engine& engine, std::span<const Task> tasks, Random& random) {
  std::vector<SecretBytes> curves;
  while (!tasks.empty()) {
    const Path path = engine.path_for(tasks[0].curve->field(), tasks.size());
    const std::size_t count = path == Path::batched ? std::min(kLanes, tasks.size()) : 1;
    const auto action = engine.start(tasks.first(count), path);
    if (auto finished = action->finish(random); !finished) return finished.error();
    for (std::size_t i = 0; i < count; ++i) curves.push_back(action->result(i));
    tasks = tasks.subspan(count);
  }
  return curves;
}

Bytes publish(const SecretBytes& curve) {
  Bytes bytes(curve.begin(), curve.end());
  // Public: a key's action on the base curve is its public key.
  declassify_memory(bytes.data(), bytes.size());
  return bytes;
}

Result<Bytes> public_key_of(const Engine& engine, const PrivateKey& key, Random& random) {
  const ValidCurve base = ValidCurve::base(*key.suite().field);
  const auto curves = act(engine, std::array{Task{&key, &base}}, random);
  if (!curves) return curves.error();
  return publish(curves->front());
}

Result<SecretBytes> derive(const Engine& engine, const PrivateKey& key, ByteView peer_public_key, Random& random) {
  const auto peer = engine.validate(*key.suite().field, peer_public_key, random);
  if (!peer) return peer.error();
  auto curves = act(engine, std::array{Task{&key, &*peer}}, random);
  if (!curves) return curves.error();
  return std::move(curves->front());
}

Result<SecretBytes> kem_secret(ByteView shared_curve, ByteView ciphertext, ByteView recipient_public_key,
                               OSSL_LIB_CTX* library) {
  SecretBytes input, secret(kKemSecretBytes);
  for (const ByteView part : {bytes_of("csidhd kem v1"), shared_curve, ciphertext, recipient_public_key}) {
    input.insert(input.end(), part.begin(), part.end());
  }
  const int hashed = EVP_Q_digest(library, "SHA3-256", nullptr, input.data(), input.size(), secret.data(), nullptr);
  wipe_stack(4096);  // Keccak's state, from which the input can be worked out.
  if (hashed != 1) return Error{Code::internal, "HASH_FAILED", "OpenSSL could not compute SHA3-256"};
  return secret;
}

Result<Encapsulation> encapsulate(const Engine& engine, const Suite& suite, ByteView public_key, Random& random,
                                  OSSL_LIB_CTX* library) {
  const auto recipient = engine.validate(*suite.field, public_key, random);
  if (!recipient) return recipient.error();
  const auto key = PrivateKey::generate(suite, random);
  if (!key) return key.error();
  const ValidCurve base = ValidCurve::base(*suite.field);
  const Task tasks[] = {{&*key, &base}, {&*key, &*recipient}};
  const auto curves = act(engine, tasks, random);
  if (!curves) return curves.error();
  Bytes ciphertext = publish(curves->front());
  auto secret = kem_secret(curves->back(), ciphertext, public_key, library);
  if (!secret) return secret.error();
  return Encapsulation{std::move(ciphertext), std::move(*secret)};
}

Result<SecretBytes> decapsulate(const Engine& engine, const PrivateKey& key, ByteView public_key, ByteView ciphertext,
                                Random& random, OSSL_LIB_CTX* library) {
  const Field& field = *key.suite().field;
  if (public_key.size() != field.bytes) return groupaction::check_encoding(field, public_key).error();
  const auto shared_curve = derive(engine, key, ciphertext, random);
  if (!shared_curve) return shared_curve.error();
  return kem_secret(*shared_curve, ciphertext, public_key, library);
}

}  // namespace csidh
