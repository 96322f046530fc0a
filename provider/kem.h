// The KEM of each hybrid group.
#pragma once

#include <openssl/core.h>

namespace csidh::provider {

const OSSL_DISPATCH* kem_functions();

}  // namespace csidh::provider
