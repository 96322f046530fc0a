#include "daemon/groupaction/small_prime.h"

#include <algorithm>

namespace csidh::groupaction {
namespace {

/// The last link of a chain fixes all the others, so try each, and walk backwards as Euclid does.
SmallPrime with_shortest_chain(unsigned prime) {
  SmallPrime best{prime, 32, 0};
  for (unsigned last_kept = prime / 2; last_kept > 0; --last_kept) {
    SmallPrime chain{prime, 0, 0};
    unsigned a = last_kept, b = prime - last_kept;
    for (; b > 2 && chain.links < best.links; ++chain.links) {
      const unsigned kept = a, dropped = b - a;
      chain.keeps_smaller = chain.keeps_smaller << 1 | (kept < dropped ? 1 : 0);
      a = std::min(kept, dropped);
      b = std::max(kept, dropped);
    }
    if (chain.links < best.links) best = chain;
  }
  return best;
}

}  // namespace

std::vector<SmallPrime> with_shortest_chains(std::span<const std::uint16_t> primes) {
  std::vector<SmallPrime> chains(primes.size());
  std::ranges::transform(primes, chains.begin(), with_shortest_chain);
  return chains;
}

}  // namespace csidh::groupaction
