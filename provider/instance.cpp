#include "provider/instance.h"

#include <openssl/crypto.h>

#include <cstdarg>

namespace csidh::provider {
namespace {

constexpr OSSL_ITEM reason(Code code, const char* text) {
  return {static_cast<unsigned>(code), const_cast<char*>(text)};
}

constexpr auto kReasonTexts = std::to_array<OSSL_ITEM>({
    reason(Code::invalid_argument, "bad key share"),
    reason(Code::deadline_exceeded, "timed out"),
    reason(Code::resource_exhausted, "overloaded"),
    reason(Code::failed_precondition, "bad setting or call"),
    reason(Code::internal, "internal error"),
    reason(Code::unavailable, "no daemon served the request"),
    {0, nullptr},
});

}  // namespace

const OSSL_DISPATCH* find_upcall(const OSSL_DISPATCH* upcalls, int id) {
  for (; upcalls->function_id != 0; ++upcalls) {
    if (upcalls->function_id == id) return upcalls;
  }
  return nullptr;
}

ErrorQueue::ErrorQueue(const OSSL_CORE_HANDLE* core, const OSSL_DISPATCH* upcalls)
    : core_(core),
      new_error_(OSSL_FUNC_core_new_error(find_upcall(upcalls, OSSL_FUNC_CORE_NEW_ERROR))),
      set_error_(OSSL_FUNC_core_vset_error(find_upcall(upcalls, OSSL_FUNC_CORE_VSET_ERROR))) {}

const OSSL_ITEM* ErrorQueue::reasons() { return kReasonTexts.data(); }

void ErrorQueue::raise(Code code, const char* format, ...) const {
  std::va_list arguments;
  va_start(arguments, format);
  new_error_(core_);
  set_error_(core_, static_cast<std::uint32_t>(code), format, arguments);
  va_end(arguments);
}

OSSL_LIB_CTX* host_library(const OSSL_CORE_HANDLE* core, const OSSL_DISPATCH* upcalls) {
  // The core's context is an OSSL_LIB_CTX to us only if we share the host's libcrypto, which its functions show.
  const OSSL_DISPATCH* allocate = find_upcall(upcalls, OSSL_FUNC_CRYPTO_MALLOC);
  const OSSL_DISPATCH* get_context = find_upcall(upcalls, OSSL_FUNC_CORE_GET_LIBCTX);
  if (allocate != nullptr && get_context != nullptr && OSSL_FUNC_CRYPTO_malloc(allocate) == CRYPTO_malloc) {
    return reinterpret_cast<OSSL_LIB_CTX*>(OSSL_FUNC_core_get_libctx(get_context)(core));
  }
  // A host with a libcrypto of its own gets a plain one. Never freed: each thread that drew random bytes from it
  // reaches into it when that thread ends.
  static OSSL_LIB_CTX* const kLibrary = [] {
    OSSL_LIB_CTX* created = OSSL_LIB_CTX_new();
    if (created == nullptr) throw std::bad_alloc();
    return created;
  }();
  return kLibrary;
}

}  // namespace csidh::provider
