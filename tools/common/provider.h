// Finds and loads csidh.so.
#pragma once

#include <optional>
#include <string>

#include "lib/base/result.h"

namespace csidh {

/// A tool's own handshakes must not add to the load that it measures. Call it before OpenSSL reads its configuration.
void keep_clients_in_process();

/// Why this OpenSSL cannot have one of our groups. Nothing if it can, or if the group is not ours.
std::optional<std::string> why_absent(std::string_view group);

/// Loads the provider from `file`. If that is empty: the one that OpenSSL's configuration activates, or else csidh.so
/// from $OPENSSL_MODULES, beside this program, or in OpenSSL's module folder. Gives where it came from.
/// Fails with Code::not_found if there is no such file, and Code::aborted if the configuration's did not start.
Result<std::string> load_provider(const std::string& file);

}  // namespace csidh
