// The primes that a round has not chosen, which differ secretly from lane to lane.
#pragma once

#include "daemon/groupaction/progress.h"

namespace csidh::groupaction {

/// Every lane chose as many primes, so as many are left. The n-th of those is the field's prime n + k, where k counts
/// the lane's choices below it. The groups bound k in public, and masks select among those few candidates.
class Cofactor {
 public:
  Cofactor() = default;
  /// `steps` must outlive it.
  Cofactor(const Field& field, std::span<const Step> steps);

  [[nodiscard]] bool empty() const { return given_ + steps_.size() == primes_.size(); }

  /// Each lane's next prime, ascending. It is valid until the next call.
  PrimeChoice next();

 private:
  std::span<const SmallPrime> primes_;
  std::span<const Step> steps_;
  std::size_t given_ = 0;
  SecretVector<LaneMask> chosen_;  ///< For each prime.
  SecretVector<LaneMask> passed_;  ///< For each k, the lanes that have passed so many of their choices.
  SecretVector<Candidate> candidates_;
};

}  // namespace csidh::groupaction
