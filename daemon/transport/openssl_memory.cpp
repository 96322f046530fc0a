#include "daemon/transport/openssl_memory.h"

#include <openssl/crypto.h>

#include <cstdlib>

namespace csidh::transport {
namespace {

thread_local std::size_t failures = 0;

void* counted(void* memory) {
  if (memory == nullptr) ++failures;
  return memory;
}

void count_failed_allocations() {
  CRYPTO_set_mem_functions(
      [](std::size_t size, const char*, int) { return size == 0 ? nullptr : counted(std::malloc(size)); },
      [](void* memory, std::size_t size, const char*, int) {
        return size == 0 ? (std::free(memory), nullptr) : counted(std::realloc(memory, size));
      },
      [](void* memory, const char*, int) { std::free(memory); });
}

/// OpenSSL allows that only before its first allocation, and a shared library's constructor makes one.
[[gnu::used, gnu::section(".preinit_array")]] void (*const kBeforeLibraries)() = count_failed_allocations;

}  // namespace

std::size_t failed_openssl_allocations() { return failures; }

}  // namespace csidh::transport
