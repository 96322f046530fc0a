// What sike-bench measures. All figures are for one job, by the machine's clock.
#pragma once

#include "research/sike/kem.h"

namespace csidh::sike {

/// The medians of rounds with fresh keys, which run for about `seconds`, and at least once. It fails if the two ends
/// of an exchange disagree.
Result<OperationCosts> measure_operations(Kem& kem, const Parameters& parameters, Clock clock, double seconds);

/// For one product of F_p², when two run side by side and the next two wait for them.
struct ProductCosts {
  double multiply, square;
};

ProductCosts measure_products(const Parameters& parameters, const Machine& machine);

}  // namespace csidh::sike
