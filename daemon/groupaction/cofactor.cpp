#include "daemon/groupaction/cofactor.h"

namespace csidh::groupaction {

Cofactor::Cofactor(const Field& field, std::span<const Step> steps)
    : primes_(field.small_primes()), steps_(steps), chosen_(primes_.size()), passed_(steps.size() + 2) {
  passed_[0] = LaneMask::all();
  for (const Step& step : steps) {
    for (const Candidate& candidate : step.prime()) chosen_[candidate.prime - primes_.data()] |= candidate.lanes;
  }
}

PrimeChoice Cofactor::next() {
  candidates_.clear();
  for (std::size_t k = 0; k <= steps_.size(); ++k) {
    const std::size_t prime = given_ + k;
    // The groups' first primes ascend, and so do their last. So k choices can lie below this prime only if k groups
    // begin below it.
    if (k > 0 && steps_[k - 1].group->first_prime >= prime) break;
    passed_[k + 1] |= passed_[k] & chosen_[prime];
    passed_[k] = passed_[k] & ~chosen_[prime];
    // And the other choices can lie above it only if the other groups end above it.
    if (k == steps_.size() || &steps_[k].group->primes.back() > &primes_[prime])
      candidates_.push_back({&primes_[prime], passed_[k]});
  }
  ++given_;
  return candidates_;
}

}  // namespace csidh::groupaction
