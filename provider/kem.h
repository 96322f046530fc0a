// The KEM of each hybrid group.
#pragma once

#include <openssl/core.h>

namespace csidh::provider {

/// An array with a member for each group.
const OSSL_ALGORITHM* kems();

}  // namespace csidh::provider
