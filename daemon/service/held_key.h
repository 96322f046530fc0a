// A static private key that the daemon holds, and who may use it.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "daemon/groupaction/private_key.h"
#include "proto/call.h"

namespace csidh::service {

/// With both lists empty, every caller on a unix socket may use the key. Otherwise only those listed may.
struct HeldKey {
  std::string name;
  PrivateKey key;
  std::vector<uid_t> allowed_users;        ///< Callers on a unix socket.
  std::vector<std::string> allowed_names;  ///< Subject alternative names of callers with mutual TLS.
};

/// For the audit log: what one request did with one held key, or why it could not.
struct KeyUse {
  std::string caller;  ///< With all the names of its certificate.
  Call call;
  std::string key;        ///< Empty if no key has the name. A caller may have put a secret in its place.
  Reason refusal;         ///< Reason::none if the caller got its answer.
  std::size_t count = 1;  ///< Of a DeriveBatch's entries.
};

}  // namespace csidh::service
