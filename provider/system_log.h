// Lines for syslog.
#pragma once

#include <string_view>

#include "lib/base/result.h"
#include "lib/net/poll.h"

namespace csidh::provider {

inline constexpr std::chrono::seconds kFallbackLogInterval{10};

/// False if syslog did not take the line.
bool log_warning(std::string_view text);

/// Logs one fallback in each interval, with the number of those that went unlogged.
void log_fallback(std::string_view group, const Error& cause, net::Time now);

}  // namespace csidh::provider
