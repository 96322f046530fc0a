// Precedence-constrained scheduling: deals a strategy's tasks to threads, and evaluations to the lanes of each.
#pragma once

#include "research/sike/costs.h"
#include "research/sike/strategy.h"

namespace csidh::sike {

inline constexpr std::size_t kMaxThreads = 4;

struct Step {
  std::vector<Task> tasks;                     ///< One, or evaluations of one degree that run side by side.
  std::array<std::size_t, kMaxThreads> after;  ///< How many steps each thread must have finished.
};

struct Schedule {
  std::vector<std::vector<Step>> threads;  ///< The first starts with the ladder.
  double cost;                             ///< Until the last thread ends.
  bool in_order;                           ///< Whether each isogeny is done with before the next is made.
};

/// The best schedule of several strategies. `ladder` is that task's cost, and `widest` limits a step's evaluations.
Schedule best_schedule(const Chain& chain, const Costs& costs, double ladder, std::size_t threads, std::size_t widest);

}  // namespace csidh::sike
