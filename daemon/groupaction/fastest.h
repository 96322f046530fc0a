// Finds the arithmetic that is fastest on this very processor.
#pragma once

#include "daemon/groupaction/backend.h"

namespace csidh {

/// How long a typical piece of work takes, in all lanes together.
using Timer = std::function<double(const fp::Arithmetic&, const Field&)>;

/// Seconds to triple a point alone and two side by side, which mixes short and long lists of products as an action
/// does. Finding out takes about 0.3 ms, and touches no secret.
double time_chains(const fp::Arithmetic& arithmetic, const Field& field);

/// Each path of the supported backend that is fastest at it in `field`, under the name of the batched one. For that
/// one a backend must be clearly faster than those before it, so that noise does not decide between equals.
Backend fastest_of(std::span<const Backend> candidates, const Field& field, const Timer& time);

/// Of backends(), as timed at the first call for this field.
const Backend& fastest_for(const Field& field);

}  // namespace csidh
