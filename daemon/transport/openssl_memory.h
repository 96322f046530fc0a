// Counts OpenSSL's failed allocations. It hides some, and goes on without an authority's key, say.
#pragma once

#include <cstddef>

namespace csidh::transport {

/// On this thread, so far.
std::size_t failed_openssl_allocations();

}  // namespace csidh::transport
