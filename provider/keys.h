// OpenSSL's key management for the hybrid groups: as much as TLS needs. Keys cannot be stored.
#pragma once

#include <optional>

#include "daemon/groupaction/private_key.h"
#include "provider/handles.h"
#include "provider/standard.h"

namespace csidh::provider {

struct Key : Object {
  Bytes share;  ///< The standard public key, then the CSIDH one. Empty in a key that only names its group.
  std::optional<StandardKey> standard;
  std::optional<PrivateKey> private_key;  ///< The CSIDH one. Present along with `standard`.
  bool for_one_handshake = false;         ///< libssl keeps it as long as the connection, so we wipe it after its use.
};

enum class Sender { client, server };

std::size_t share_bytes(const GroupSettings& group, Sender sender);

/// Refuses with WRONG_LENGTH.
Status check_share_length(const GroupSettings& group, Sender sender, std::size_t length);

/// For a place in kGroups.
const OSSL_DISPATCH* key_manager_functions(std::size_t group);

}  // namespace csidh::provider
