#include "daemon/groupaction/plan.h"

#include "lib/base/made_once.h"
#include "lib/fp/number.h"

namespace csidh::groupaction {
namespace {

/// CTIDH's coin. A kernel is found with probability (ℓ − 1)/ℓ. This share of those makes it (m − 1)/m, whatever ℓ is.
std::uint64_t coin_threshold(std::uint64_t prime, std::uint64_t smallest) {
  return static_cast<std::uint64_t>((fp::DoubleWord{prime * (smallest - 1)} << 63) / (smallest * (prime - 1)));
}

GroupPlan plan_group(std::size_t index, std::size_t first_prime, std::span<const SmallPrime> primes, unsigned bound) {
  GroupPlan group{.index = index, .first_prime = first_prime, .primes = primes, .bound = bound};
  if (bound == 0) return group;
  for (const SmallPrime& prime : primes) group.coin_thresholds.push_back(coin_threshold(prime.value, primes[0].value));
  for (std::size_t points = 0; points < group.shapes.size(); ++points) {
    group.shapes[points] = cheapest_shape(primes, points);
  }
  group.chain_cost = chain_cost(primes);
  group.mapping_cost = (isogeny_cost(group.shapes[4], primes, 4) - isogeny_cost(group.shapes[1], primes, 1)) / 3;
  return group;
}

}  // namespace

Plan::Plan(const Suite& of_suite) : suite(of_suite) {
  std::size_t first_prime = 0;
  for (const auto [size, bound] : suite.groups) {
    groups.push_back(
        plan_group(groups.size(), first_prime, suite.field->small_primes().subspan(first_prime, size), bound));
    first_prime += size;
  }
}

std::shared_ptr<const Plan> Plan::of(const Suite& suite) {
  static auto& plans = *new MadeOnce<std::shared_ptr<const Plan>>(suites().size());
  const auto make = [&] { return std::make_shared<const Plan>(suite); };
  const bool is_served = std::ranges::any_of(suites(), [&](const Suite& each) { return &each == &suite; });
  return is_served ? plans.at(suite.index(), make) : make();
}

}  // namespace csidh::groupaction
