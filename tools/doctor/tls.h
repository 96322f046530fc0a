// The doctor's dealings with OpenSSL: key shares, and handshakes with a server.
#pragma once

#include <chrono>
#include <string>

#include "lib/net/address.h"
#include "tools/common/tls_client.h"

namespace csidh::doctor {

/// False if OpenSSL's configuration dropped its default provider.
bool has_default_algorithms();

/// Makes a key share of the group, as a client does.
Status make_key_share(const std::string& group);

/// A whole handshake. Fails with Code::not_found if there is no connection, aborted if the server knew the group and
/// could not encapsulate, permission_denied if it refused us, unauthenticated if we refused it, and invalid_argument if
/// the settings are of no use.
Status shake_hands(const net::Address& server, const TlsSettings& settings, std::chrono::milliseconds timeout);

}  // namespace csidh::doctor
