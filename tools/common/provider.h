// Finds and loads csidh.so.
#pragma once

#include <string>

#include "lib/base/result.h"

namespace csidh {

/// Loads the provider from `file`. If that is empty: the one that OpenSSL's configuration activates, or else csidh.so
/// from $OPENSSL_MODULES, beside this program, or in OpenSSL's module folder. Gives where it came from.
/// Fails with Code::not_found if there is no such file, and Code::aborted if the configuration's did not start.
Result<std::string> load_provider(const std::string& file);

}  // namespace csidh
