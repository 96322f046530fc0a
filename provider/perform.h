// Runs a job to its end. Inside one of OpenSSL's async jobs it pauses whenever it must wait; elsewhere it blocks.
#pragma once

#include "provider/job.h"

namespace csidh::provider {

/// The handles that a paused job is using.
struct InUse {
  void* operation;
  void* key;
};

/// A host may never resume a paused job, and then nothing on its stack is destroyed. So callers keep no secret and own
/// no memory across this call. The job and the handles are released when such a host frees its wait context.
Result<Operation> perform(std::unique_ptr<Job> job, InUse in_use);

}  // namespace csidh::provider
