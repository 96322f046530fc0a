// Turns finished work into serialised responses.
#pragma once

#include "daemon/service/items.h"
#include "daemon/service/service.h"
#include "daemon/service/stats.h"

namespace csidh::service {

/// For any call but GetStatus. Needs each item to have its results or an error.
Result<SecretBytes> respond(Call call, const Items& items);

SecretBytes respond_with_status(const Settings& settings, const Snapshot& snapshot,
                                std::span<const CallerUsage> callers);

}  // namespace csidh::service
