// The doctor's dealings with OpenSSL: key shares, and handshakes with a server.
#pragma once

#include <chrono>
#include <string>

#include "lib/net/address.h"

namespace csidh::doctor {

/// False if OpenSSL's configuration dropped its default provider.
bool has_default_algorithms();

/// Makes a key share of the group, as a client does.
Status make_key_share(const std::string& group);

/// A whole TLS 1.3 handshake that offers `group` alone. The certificate is not checked. Fails with Code::not_found if
/// there is no connection, and Code::aborted if the server knew the group and could not encapsulate.
Status shake_hands(const net::Address& server, const std::string& group, std::chrono::milliseconds timeout);

}  // namespace csidh::doctor
