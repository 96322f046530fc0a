// The checks on a peer's public key. Everything here is public.
#pragma once

#include "daemon/groupaction/suite.h"
#include "lib/base/bytes.h"
#include "lib/base/random.h"
#include "lib/fp/arithmetic.h"

namespace csidh::groupaction {

/// Refuses with WRONG_LENGTH, NOT_REDUCED, BASE_CURVE or SINGULAR.
Status check_encoding(const Field& field, ByteView public_key);

/// A verdict on each curve, one in each lane: NOT_SUPERSINGULAR, ON_SURFACE, or an error of `random`. The curves must
/// have passed check_encoding.
std::vector<Status> check_curves(const fp::Arithmetic& arithmetic, const Field& field, std::span<const ByteView> curves,
                                 Random& random);

}  // namespace csidh::groupaction
