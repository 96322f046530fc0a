#include "lib/base/random.h"

#include <openssl/rand.h>

#include "lib/base/shared.h"

namespace csidh {

Status SystemRandom::fill(std::span<std::uint8_t> out) {
  const auto lock = hold_off_forks(library_);
  if (RAND_priv_bytes_ex(library_, out.data(), out.size(), 0) == 1) return Ok{};
  return Error{Reason::randomness_failed, "OpenSSL's random generator gave no bytes"};
}

}  // namespace csidh
