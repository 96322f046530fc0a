// A link that speaks gRPC, through TLS if its endpoint has that.
#pragma once

#include "tools/common/endpoint.h"

namespace csidh {

Result<std::unique_ptr<sdk::Link>> open_grpc_link(const Endpoint& endpoint);

}  // namespace csidh
