// What the point operations cost on one backend. Strategies and schedules are built for these figures.
#pragma once

#include <algorithm>
#include <limits>

#include "research/sike/formulas.h"

namespace csidh::sike {

/// A running total: of nanoseconds, or of instructions.
using Clock = double (*)();

struct Costs {
  double ladder_addition, ladder_doubling, multiply, generate;
  std::array<double, kMaxSideBySide> evaluate;  ///< For one point, for two side by side, and so on.
};

/// The least of a few short runs, since a disturbance can only add.
double cost_of(Clock clock, const auto& operation) {
  constexpr int kRuns = 6, kRepeats = 4;
  double least = std::numeric_limits<double>::infinity();
  for (int run = 0; run < kRuns; ++run) {
    const double start = clock();
    for (int i = 0; i < kRepeats; ++i) operation();
    least = std::min(least, (clock() - start) / kRepeats);
  }
  return least;
}

/// For isogenies of degree 3 or 4.
Costs measure_costs(const fp::Arithmetic& arithmetic, const Parameters& parameters, unsigned degree, Clock clock);

}  // namespace csidh::sike
