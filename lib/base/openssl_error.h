// Why OpenSSL failed, in words.
#pragma once

#include <string>

namespace csidh {

/// The first error on this thread's queue, since the rest only repeat it. Empties the queue.
std::string openssl_cause();

}  // namespace csidh
