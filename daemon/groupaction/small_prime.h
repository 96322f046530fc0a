// The small primes ℓ, their addition chains, and a secret choice among them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "daemon/groupaction/suite.h"
#include "lib/base/mask.h"

namespace csidh::groupaction {

/// A differential addition chain starts from (a, b, c) = (1, 2, 3). Each link keeps b, or a if its bit is set, and
/// moves to (kept, c, kept + c). The one that it drops is the difference that x-only addition needs.
struct SmallPrime {
  unsigned value;
  unsigned links;
  std::uint32_t keeps_smaller;  ///< The first link in the lowest bit.
};

std::vector<SmallPrime> with_shortest_chains(std::span<const std::uint16_t> primes);

struct Candidate {
  const SmallPrime* prime;
  LaneMask lanes;
};

/// A prime for each lane. The candidates are public, and ascend; which lane has which is secret.
using PrimeChoice = std::span<const Candidate>;

/// The lanes whose prime has some property. `any` and `all` speak of the candidates, and so are public.
struct Lanes {
  LaneMask mask;
  bool any = false;
  bool all = true;
};

Lanes where(PrimeChoice choice, const auto& has_property) {
  Lanes lanes;
  for (const Candidate& candidate : choice) {
    if (has_property(*candidate.prime)) {
      lanes.mask |= candidate.lanes;
      lanes.any = true;
    } else {
      lanes.all = false;
    }
  }
  return lanes;
}

}  // namespace csidh::groupaction
