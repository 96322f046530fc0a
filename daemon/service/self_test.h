// What the service does before it takes work.
#pragma once

#include <vector>

#include "daemon/batcher/costs.h"
#include "daemon/groupaction/engine.h"

namespace csidh::service {

/// Tests each path in the fields that are served, and gives a first estimate for each kind of job.
Result<std::vector<batcher::Estimate>> self_test(const Engine& engine, std::span<const Suite* const> served,
                                                 Random& random);

}  // namespace csidh::service
