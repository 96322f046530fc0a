#include "daemon/service/locked_bytes.h"

#include <sys/mman.h>

#include <cerrno>
#include <system_error>

#include "lib/base/secret.h"

namespace csidh::service {

Result<LockedBytes> LockedBytes::allocate(std::size_t size) {
  if (size == 0) return LockedBytes(nullptr, 0);
  const auto failure = [&] {
    const std::string cause = std::system_category().message(errno);
    return Error{Reason::cannot_lock_memory, "cannot lock " + std::to_string(size) +
                                                 " bytes of memory for private keys (" + cause +
                                                 "); raise the limit with `ulimit -l` or LimitMEMLOCK="};
  };
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return failure();
  LockedBytes locked(memory, size);
  if (mlock(memory, size) != 0 || madvise(memory, size, MADV_DONTDUMP) != 0) return failure();
  return locked;
}

void LockedBytes::Release::operator()(std::uint8_t* memory) const {
  wipe(memory, size);
  munmap(memory, size);
}

}  // namespace csidh::service
