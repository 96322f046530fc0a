// The backends of lib/fp, compiled for SIKE's primes.
#pragma once

#include "research/sike/costs.h"

namespace csidh::sike {

struct Backend {
  /// Gives null for a prime that it lacks.
  using ArithmeticFor = const fp::Arithmetic* (*)(std::size_t lanes, const Parameters& parameters);

  std::string_view name, needs;
  bool supported = false;
  ArithmeticFor single = nullptr;
  ArithmeticFor batched = nullptr;  ///< For 2 or 8 lanes. Null if it has no vectors.
  bool counts_instructions = false;

  /// IFMA instructions if it counts them, and otherwise nanoseconds.
  [[nodiscard]] Clock clock() const;
};

/// The first that is supported is the default.
std::span<const Backend> backends();

}  // namespace csidh::sike
