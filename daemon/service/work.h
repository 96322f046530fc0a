// What a worker computes between two visits to the dispatcher. It holds copies, so it needs no lock.
#pragma once

#include <functional>

#include "daemon/batcher/batcher.h"
#include "daemon/groupaction/operation.h"

namespace csidh::service {

struct Work {
  enum class Stage {
    check,  ///< Validates peers' keys and draws fresh private keys.
    act,    ///< The group actions.
  };

  Stage stage;
  const Suite* suite;
  batcher::Run* run;  ///< Null while refilling the pool.
  batcher::Time begun;
  Path path = Path::single;
  std::vector<batcher::JobId> jobs;
  std::vector<Operation> operations;  ///< One for each job, and then key pairs for the pool.
  std::size_t actions = 0;

  std::optional<Computation> computation;
  batcher::Seconds time_spent{};
  bool done = false;
  std::optional<Error> failure;  ///< Of all operations: no randomness, or no memory.
};

/// Works until the stage is done, or `should_pause` says so after a step.
void perform(Work& work, const Engine& engine, Random& random, const std::function<bool()>& should_pause);

}  // namespace csidh::service
