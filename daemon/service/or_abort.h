// For work on the daemon's own records, which a failed allocation would leave half done.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <new>

namespace csidh::service {

/// To go on could lose a request or mix two up. Call it inside any lock, so that no other thread sees the records.
auto or_abort(const auto& body) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    alarm(1);  // Standard error may be stuck.
    std::fputs("csidhd: out of memory; aborting, so as not to lose a request unnoticed\n", stderr);
    std::abort();
  }
}

}  // namespace csidh::service
