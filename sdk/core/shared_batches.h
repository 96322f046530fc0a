// Lets threads that call at once share batches. It starts no thread: one of the callers computes for the others.
#pragma once

#include "sdk/core/exchanger.h"

namespace csidh::sdk {

/// Blocks until `computer`, or another caller's of the same `backend`, has done the operations, which are of one suite.
///
/// For each field, one caller computes on each core, so a lone caller never waits and cheap calls never queue behind
/// dear ones. The others wait in order of arrival. Whoever is next takes waiting calls of its suite with it, up to
/// kLanes actions. Operations that fill a batch by themselves do not wait. What computing throws reaches every caller
/// in that batch.
void compute_in_shared_batches(const Exchanger& computer, std::string_view backend, std::span<Operation> operations);

/// How many callers wait for a core now.
std::size_t waiting_callers();

}  // namespace csidh::sdk
