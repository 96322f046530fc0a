// The client's side of the native protocol's envelopes. No I/O.
#pragma once

#include <chrono>

#include "sdk/core/calls.h"

namespace csidh::sdk {

/// Counted from 1. The daemon uses 0 for an error about the connection itself.
using RequestId = std::uint64_t;

struct Reply {
  RequestId id;
  Result<SecretBytes> message;  ///< Serialised, or the daemon's refusal.
};

/// The body of a frame. A timeout of zero is none.
SecretBytes seal(RequestId id, const Request& request, std::chrono::milliseconds timeout);

/// Reads the body of a frame. A failure is the end of the connection.
Result<Reply> unseal(ByteView body);

}  // namespace csidh::sdk
