#include "tools/csidhctl/encoding_hint.h"

#include <openssl/bn.h>

#include <array>

namespace csidh::ctl {
namespace {

struct Encoding {
  bool plain;
  bool big_endian;
  std::string_view name;
};

constexpr auto kOtherEncodings = std::to_array<Encoding>({
    {true, false, "plain A (as sibc writes it)"},
    {false, true, "big-endian"},
    {true, true, "plain A, big-endian"},
});

/// A·2^(8n) mod p, for a little-endian A below p.
std::optional<Bytes> to_montgomery(const Field& field, ByteView plain) {
  using Number = std::unique_ptr<BIGNUM, decltype(&BN_free)>;
  const int size = static_cast<int>(plain.size());
  const Number a(BN_lebin2bn(plain.data(), size, nullptr), BN_free);
  const Number p(BN_lebin2bn(reinterpret_cast<const std::uint8_t*>(field.modulus.data()), size, nullptr), BN_free);
  const std::unique_ptr<BN_CTX, decltype(&BN_CTX_free)> scratch(BN_CTX_new(), BN_CTX_free);

  Bytes converted(plain.size());
  const bool ok = a && p && scratch && BN_cmp(a.get(), p.get()) < 0 &&
                  BN_mod_lshift(a.get(), a.get(), 8 * size, p.get(), scratch.get()) &&
                  BN_bn2lebinpad(a.get(), converted.data(), size) == size;
  return ok ? std::optional(converted) : std::nullopt;
}

}  // namespace

std::optional<std::string> encoding_hint(const Engine& engine, const Field& field, ByteView key, Random& random) {
  for (const Encoding& encoding : kOtherEncodings) {
    const Bytes ordered = encoding.big_endian ? Bytes(key.rbegin(), key.rend()) : Bytes(key.begin(), key.end());
    const auto converted = encoding.plain ? to_montgomery(field, ordered) : ordered;
    if (converted && engine.validate(field, *converted, random)) {
      return "It would be valid if read as " + std::string(encoding.name) +
             ". In the encoding that is needed here, that key is\n" + to_hex(*converted);
    }
  }
  return std::nullopt;
}

}  // namespace csidh::ctl
