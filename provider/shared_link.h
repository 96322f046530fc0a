// The process's connections to its daemons, which handshakes share and which outlast them.
#pragma once

#include "lib/net/address.h"
#include "provider/sleeper.h"
#include "sdk/core/link.h"

namespace csidh::provider {

/// For each daemon, this many connections are opened before any is shared, and are kept while idle.
inline constexpr std::size_t kKeptConnections = 8;

/// Each reply rouses all who wait on its connection.
inline constexpr std::size_t kRequestsPerConnection = 8;

/// An older connection takes no more requests, so that a balancer behind the socket can choose anew.
inline constexpr std::chrono::seconds kConnectionLife{10};

enum class Spread {
  over_connections,  ///< Steady traffic opens more, and so reaches more daemons behind a balancer.
  only_if_busy,      ///< For callers that block. They come in many processes, whose idle connections would add up.
};

/// A link for one request. Whoever reads its reply wakes `sleeper`, which must outlive it.
Result<std::unique_ptr<sdk::Link>> open_shared_link(const net::Address& address, Sleeper& sleeper, net::Time now,
                                                    Spread spread = Spread::over_connections);

}  // namespace csidh::provider
