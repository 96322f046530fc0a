// The C functions: each checks its arguments, asks the context's Exchanger, and copies the answer out.
#include <algorithm>
#include <cstring>

#include "lib/base/version.h"
#include "lib/csidh/boundary.h"
#include "lib/csidh/exchanger.h"
#include "lib/net/address.h"

using namespace csidh;
using namespace csidh::library;

struct csidh_context {
  const Suite& suite;
  std::unique_ptr<const Exchanger> exchanger;
};

namespace {

static_assert(CSIDH_SECRET_SIZE == kKemSecretBytes);

/// Keeps a full batch within the daemon's largest message.
constexpr std::size_t kMaxNameBytes = 255;

Error bad_argument(std::string message) { return {Code::invalid_argument, "", std::move(message)}; }

Error is_null(std::string_view name) { return bad_argument(std::string(name) + " is null"); }

/// A caller's buffer, under its name in the header.
template <class Byte>
struct Buffer {
  std::string_view name;
  Byte* data;
  std::size_t size, expected;

  [[nodiscard]] Status check() const {
    if (data == nullptr) return is_null(name);
    if (size == expected) return Ok{};
    return Error{Code::invalid_argument, std::is_const_v<Byte> ? "WRONG_LENGTH" : "",
                 std::string(name) + " must have " + std::to_string(expected) + " bytes, not " + std::to_string(size)};
  }
  operator ByteView() const { return {data, size}; }
};

template <class Byte>
Buffer<Byte> curve_in(const csidh_context& context, std::string_view name, Byte* data, std::size_t size) {
  return {name, data, size, context.suite.field->bytes};
}

Buffer<std::uint8_t> secret_in(std::uint8_t* data) { return {"secret", data, kKemSecretBytes, kKemSecretBytes}; }

Status check(const auto&... buffers) {
  Status status = Ok{};
  (void)(... && (status = buffers.check()));
  return status;
}

/// Fills all the buffers, or none.
Status deliver(std::initializer_list<std::pair<Buffer<std::uint8_t>, ByteView>> answers) {
  for (const auto& [buffer, answer] : answers) {
    if (answer.size() == buffer.size) continue;
    return Error{Code::internal, "", "the daemon's " + std::string(buffer.name) + " has the wrong length"};
  }
  for (const auto& [buffer, answer] : answers) std::ranges::copy(answer, buffer.data);
  return Ok{};
}

Result<OwnKey> read_key(const csidh_context& context, const csidh_key* key) {
  if (key == nullptr) return is_null("key");
  if ((key->bytes == nullptr) == (key->name == nullptr)) return bad_argument("a key needs either bytes or a name");
  if (key->bytes != nullptr) {
    auto parsed = PrivateKey::parse(context.suite, {key->bytes, key->size});
    if (!parsed) return parsed.error();
    return OwnKey{std::move(*parsed)};
  }
  if (!context.exchanger->holds_keys()) return bad_argument("only a daemon holds keys by name");
  const std::size_t length = strnlen(key->name, kMaxNameBytes + 1);
  if (length == 0 || length > kMaxNameBytes) return bad_argument("a key's name must have from 1 to 255 bytes");
  return OwnKey{.name = key->name};
}

csidh_status open_with(csidh_context** context, const char* suite_name, const auto& make_exchanger) {
  if (context != nullptr) *context = nullptr;
  return guarded([&]() -> Status {
    if (context == nullptr) return is_null("context");
    const auto suite = find_suite(suite_name != nullptr ? suite_name : "");
    if (!suite) return suite.error();
    auto exchanger = make_exchanger(**suite);
    if (!exchanger) return exchanger.error();
    *context = new csidh_context{**suite, std::move(*exchanger)};
    return Ok{};
  });
}

csidh_status with(const csidh_context* context, const auto& work) {
  return guarded([&] { return context != nullptr ? work(*context) : Status(is_null("context")); });
}

Buffer<std::uint8_t> output_of(const csidh_context& context, const csidh_derivation& entry) {
  return curve_in(context, "shared_curve", entry.shared_curve, entry.shared_curve_size);
}

Result<Derivation> read_derivation(const csidh_context& context, const csidh_derivation& entry) {
  const auto peer = curve_in(context, "peer_public_key", entry.peer_public_key, entry.peer_public_key_size);
  if (const Status usable = check(peer, output_of(context, entry)); !usable) return usable.error();
  auto key = read_key(context, &entry.key);
  if (!key) return key.error();
  return Derivation{std::move(*key), peer};
}

/// The curve or the error of each entry, for up to kMaxDerivations.
std::vector<Result<SecretBytes>> derive_some(const csidh_context& context, std::span<const csidh_derivation> entries) {
  std::vector<Result<SecretBytes>> results(entries.size(), SecretBytes());
  std::vector<Derivation> usable;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (auto derivation = read_derivation(context, entries[i])) {
      usable.push_back(std::move(*derivation));
    } else {
      results[i] = derivation.error();
    }
  }
  if (usable.empty()) return results;
  auto answers = context.exchanger->derive(usable);
  std::size_t next = 0;
  for (Result<SecretBytes>& result : results) {
    if (result) result = answers ? std::move((*answers)[next++]) : answers.error();
  }
  return results;
}

}  // namespace

const char* csidh_version() { return version(); }

csidh_status csidh_open(csidh_context** context, const char* suite, const char* backend) {
  return open_with(context, suite,
                   [&](const Suite& found) { return in_process(found, backend != nullptr ? backend : "auto"); });
}

csidh_status csidh_open_daemon(csidh_context** context, const char* suite, const char* address, uint32_t timeout_ms) {
  return open_with(context, suite, [&](const Suite& found) -> Result<std::unique_ptr<Exchanger>> {
    if (timeout_ms == 0) return bad_argument("timeout_ms is 0");
    return through_daemon(found, address != nullptr ? address : net::kDefaultAddress,
                          std::chrono::milliseconds(timeout_ms));
  });
}

void csidh_close(csidh_context* context) { delete context; }

size_t csidh_private_key_size(const csidh_context* context) {
  return context != nullptr ? context->suite.private_key_bytes() : 0;
}

size_t csidh_public_key_size(const csidh_context* context) {
  return context != nullptr ? context->suite.field->bytes : 0;
}

csidh_status csidh_generate_key_pair(const csidh_context* context, uint8_t* private_key, size_t private_key_size,
                                     uint8_t* public_key, size_t public_key_size) {
  return with(context, [&](const csidh_context& self) -> Status {
    const Buffer<uint8_t> private_out{"private_key", private_key, private_key_size, self.suite.private_key_bytes()};
    const auto public_out = curve_in(self, "public_key", public_key, public_key_size);
    if (Status usable = check(private_out, public_out); !usable) return usable;
    const auto pair = self.exchanger->generate();
    return pair ? deliver({{private_out, pair->private_key}, {public_out, pair->public_key}}) : pair.error();
  });
}

csidh_status csidh_get_public_key(const csidh_context* context, const csidh_key* key, uint8_t* public_key,
                                  size_t public_key_size) {
  return with(context, [&](const csidh_context& self) -> Status {
    const auto out = curve_in(self, "public_key", public_key, public_key_size);
    if (Status usable = check(out); !usable) return usable;
    const auto own = read_key(self, key);
    const auto answer = own ? self.exchanger->public_key(*own) : own.error();
    return answer ? deliver({{out, *answer}}) : answer.error();
  });
}

csidh_status csidh_validate(const csidh_context* context, const uint8_t* public_key, size_t public_key_size) {
  return with(context, [&](const csidh_context& self) -> Status {
    const auto in = curve_in(self, "public_key", public_key, public_key_size);
    if (Status usable = check(in); !usable) return usable;
    return self.exchanger->validate(in);
  });
}

csidh_status csidh_encapsulate(const csidh_context* context, const uint8_t* public_key, size_t public_key_size,
                               uint8_t* ciphertext, size_t ciphertext_size, uint8_t secret[CSIDH_SECRET_SIZE]) {
  return with(context, [&](const csidh_context& self) -> Status {
    const auto in = curve_in(self, "public_key", public_key, public_key_size);
    const auto out = curve_in(self, "ciphertext", ciphertext, ciphertext_size);
    if (Status usable = check(in, out, secret_in(secret)); !usable) return usable;
    const auto answer = self.exchanger->encapsulate(in);
    return answer ? deliver({{out, answer->ciphertext}, {secret_in(secret), answer->shared_secret}}) : answer.error();
  });
}

csidh_status csidh_decapsulate(const csidh_context* context, const csidh_key* key, const uint8_t* public_key,
                               size_t public_key_size, const uint8_t* ciphertext, size_t ciphertext_size,
                               uint8_t secret[CSIDH_SECRET_SIZE]) {
  return with(context, [&](const csidh_context& self) -> Status {
    const auto own = read_key(self, key);
    if (!own) return own.error();
    const auto ours = curve_in(self, "public_key", public_key, public_key_size);
    const auto in = curve_in(self, "ciphertext", ciphertext, ciphertext_size);
    if (Status usable = own->own ? check(ours) : Ok{}; !usable) return usable;
    if (Status usable = check(in, secret_in(secret)); !usable) return usable;
    const auto answer = self.exchanger->decapsulate(*own, own->own ? ByteView(ours) : ByteView(), in);
    return answer ? deliver({{secret_in(secret), *answer}}) : answer.error();
  });
}

csidh_status csidh_derive(const csidh_context* context, const csidh_key* key, const uint8_t* peer_public_key,
                          size_t peer_public_key_size, uint8_t* shared_curve, size_t shared_curve_size) {
  csidh_derivation entry{key != nullptr ? *key : csidh_key{}, peer_public_key, peer_public_key_size, shared_curve,
                         shared_curve_size};
  return csidh_derive_batch(context, &entry, 1);
}

csidh_status csidh_derive_batch(const csidh_context* context, csidh_derivation* derivations, size_t count) {
  const std::span entries(derivations, derivations != nullptr ? count : 0);
  std::size_t settled = 0;
  const csidh_status status = with(context, [&](const csidh_context& self) -> Status {
    if (entries.size() != count) return is_null("derivations");
    Status first = Ok{};
    while (settled < count) {
      for (const auto& curve :
           derive_some(self, entries.subspan(settled, std::min(kMaxDerivations, count - settled)))) {
        Status outcome = curve ? deliver({{output_of(self, entries[settled]), *curve}}) : curve.error();
        entries[settled++].status = outcome ? CSIDH_OK : status_of(outcome.error());
        if (first) first = std::move(outcome);
      }
    }
    return first;
  });
  for (csidh_derivation& entry : entries.subspan(settled)) entry.status = status;
  return status;
}
