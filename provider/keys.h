// OpenSSL's key management for the hybrid groups: as much as TLS needs. Keys cannot be stored.
#pragma once

#include <optional>

#include "daemon/groupaction/private_key.h"
#include "provider/handles.h"
#include "provider/x25519.h"

namespace csidh::provider {

/// Against classical attacks, by X25519. OpenSSL's security levels ask about nothing else.
inline constexpr int kSecurityBits = 128;

struct Key : Object {
  Bytes share;  ///< The X25519 public key, then the CSIDH one. Empty in a key that only names its group.
  std::optional<X25519Key> x25519;
  std::optional<PrivateKey> private_key;  ///< The CSIDH one. Present along with `x25519`.
};

inline std::size_t share_bytes(const GroupSettings& group) { return kX25519Bytes + group.suite->field->key_bytes; }

/// Refuses with WRONG_LENGTH.
Status check_share_length(const GroupSettings& group, std::size_t length);

/// An array with a member for each group.
const OSSL_ALGORITHM* key_managers();

inline constexpr const char* kProperties = "provider=csidh";

}  // namespace csidh::provider
