// The hybrid KEM. Shares and secrets are the X25519 part, then the CSIDH part.
#include "provider/kem.h"

#include <algorithm>

#include "daemon/groupaction/operation.h"
#include "provider/keys.h"
#include "provider/perform.h"

namespace csidh::provider {
namespace {

constexpr std::size_t kSecretBytes = kX25519Bytes + kKemSecretBytes;

struct Context : Object {
  void* key = nullptr;
};

Error bad_call(std::string message) { return {Reason::bad_call, std::move(message)}; }

Bytes csidh_part(ByteView share) { return {share.begin() + kX25519Bytes, share.end()}; }

void join(ByteView x25519, ByteView csidh, std::uint8_t* out) {
  std::ranges::copy(csidh, std::ranges::copy(x25519, out).out);
}

void* new_operation(void* provider) { return create<Context>(*static_cast<Instance*>(provider), nullptr); }

int begin(void* handle, void* key, const OSSL_PARAM* /*params*/) {
  return guard(handle, [&]() -> Status {
    if (object_at<Key>(key)->share.empty()) return bad_call("the key has no public half");
    const auto operation = object_at<Context>(handle);
    operation->key = key;
    operation->group = object_at<Key>(key)->group;
    return Ok{};
  });
}

std::unique_ptr<Job> encapsulation_to(const Key& key) {
  return std::make_unique<Job>(*key.instance, *key.group,
                               Operation{.kind = Operation::Kind::encapsulate, .peer = csidh_part(key.share)});
}

std::unique_ptr<Job> decapsulation_with(const Key& key, ByteView share) {
  return std::make_unique<Job>(*key.instance, *key.group,
                               Operation{.kind = Operation::Kind::decapsulate,
                                         .key = key.private_key,
                                         .peer = csidh_part(share),
                                         .public_key = csidh_part(key.share)});
}

/// X25519 comes last in both directions, so that it has no secret yet while the job is paused.
Status encapsulate_into(InUse in_use, std::uint8_t* share, std::uint8_t* secret) {
  auto job = encapsulation_to(*object_at<Key>(in_use.key));
  const auto csidh = perform(std::move(job), in_use);
  if (!csidh) return csidh.error();
  const auto x25519 = X25519Key::generate(library(), object_at<Key>(in_use.key)->instance->random_source());
  if (!x25519) return x25519.error();
  const auto agreed = x25519->agree(ByteView(object_at<Key>(in_use.key)->share).first(kX25519Bytes));
  if (!agreed) return agreed.error();
  join(x25519->public_key(), csidh->public_key, share);
  join(*agreed, csidh->secret, secret);
  return Ok{};
}

Status decapsulate_into(InUse in_use, ByteView share, std::uint8_t* secret) {
  if (!object_at<Key>(in_use.key)->x25519) return bad_call("the key has no private half");
  auto job = decapsulation_with(*object_at<Key>(in_use.key), share);
  const auto csidh = perform(std::move(job), in_use);
  if (!csidh) return csidh.error();
  const auto agreed = object_at<Key>(in_use.key)->x25519.value().agree(share.first(kX25519Bytes));
  if (!agreed) return agreed.error();
  join(*agreed, csidh->secret, secret);
  return Ok{};
}

/// Without a buffer, OpenSSL asks for the lengths. With one, the length on entry is its size.
int encapsulate(void* handle, unsigned char* share, std::size_t* share_length, unsigned char* secret,
                std::size_t* secret_length) {
  return guard(handle, [&]() -> Status {
    const Context operation = *object_at<Context>(handle);
    const std::size_t length = share_bytes(*operation.group);
    if (share != nullptr) {
      if (secret == nullptr || (share_length != nullptr && *share_length < length) ||
          (secret_length != nullptr && *secret_length < kSecretBytes)) {
        return bad_call("a buffer is too small");
      }
      if (Status done = encapsulate_into({handle, operation.key}, share, secret); !done) return done;
    }
    if (share_length != nullptr) *share_length = length;
    if (secret_length != nullptr) *secret_length = kSecretBytes;
    return Ok{};
  });
}

int decapsulate(void* handle, unsigned char* secret, std::size_t* secret_length, const unsigned char* share,
                std::size_t share_length) {
  return guard(handle, [&]() -> Status {
    const Context operation = *object_at<Context>(handle);
    if (secret != nullptr) {
      if (secret_length != nullptr && *secret_length < kSecretBytes) return bad_call("a buffer is too small");
      if (Status fits = check_share_length(*operation.group, share_length); !fits) return fits;
      if (Status done = decapsulate_into({handle, operation.key}, {share, share_length}, secret); !done) return done;
    }
    if (secret_length != nullptr) *secret_length = kSecretBytes;
    return Ok{};
  });
}

}  // namespace

const OSSL_ALGORITHM* kems() {
  static const OSSL_DISPATCH kFunctions[] = {
      entry<OSSL_FUNC_kem_newctx_fn>(OSSL_FUNC_KEM_NEWCTX, new_operation),
      entry<OSSL_FUNC_kem_freectx_fn>(OSSL_FUNC_KEM_FREECTX, release_handle),
      entry<OSSL_FUNC_kem_encapsulate_init_fn>(OSSL_FUNC_KEM_ENCAPSULATE_INIT, begin),
      entry<OSSL_FUNC_kem_encapsulate_fn>(OSSL_FUNC_KEM_ENCAPSULATE, encapsulate),
      entry<OSSL_FUNC_kem_decapsulate_init_fn>(OSSL_FUNC_KEM_DECAPSULATE_INIT, begin),
      entry<OSSL_FUNC_kem_decapsulate_fn>(OSSL_FUNC_KEM_DECAPSULATE, decapsulate),
      {0, nullptr}};
  static const auto kKems = [] {
    std::array<OSSL_ALGORITHM, kGroups.size() + 1> algorithms{};
    std::ranges::transform(kGroups, algorithms.begin(),
                           [](const TlsGroup& group) { return OSSL_ALGORITHM{group.name, kProperties, kFunctions}; });
    return algorithms;
  }();
  return kKems.data();
}

}  // namespace csidh::provider
