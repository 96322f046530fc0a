// One loaded copy of the provider, and how its failures reach the host.
#pragma once

#include <openssl/core_dispatch.h>

#include <exception>

#include "provider/host.h"
#include "provider/settings.h"

namespace csidh::provider {

/// The host's error queue.
class ErrorQueue {
 public:
  ErrorQueue(const OSSL_CORE_HANDLE* core, const OSSL_DISPATCH* upcalls);

  /// The texts of the reasons, whose numbers are those of Code.
  static const OSSL_ITEM* reasons();

  /// Runs `body`, which returns a Status, and gives OpenSSL's 1 or 0. No exception gets past it, except the unwinding
  /// of a cancelled thread.
  int guard(auto&& body) const {
    const UsingOpenSsl using_openssl;
    try {
      const Status status = body();
      if (status) return 1;
      raise(code_for_host(status.error()), "%s", status.error().text().c_str());
    } catch (const std::exception& exception) {
      raise(Code::internal, "%s", exception.what());
    }
    return 0;
  }

 private:
  static Code code_for_host(const Error& error);
  [[gnu::format(printf, 3, 4)]] void raise(Code code, const char* format, ...) const;

  const OSSL_CORE_HANDLE* core_;
  OSSL_FUNC_core_new_error_fn* new_error_;
  OSSL_FUNC_core_vset_error_fn* set_error_;
};

/// An entry of a dispatch table. `Signature` is the type that OpenSSL will call it as.
template <class Signature>
OSSL_DISPATCH entry(int id, Signature* function) noexcept {
  return {id, reinterpret_cast<void (*)()>(function)};
}

/// OpenSSL keeps it alive for as long as any key or operation.
struct Instance {
  ErrorQueue errors;
  Settings settings;
  OSSL_LIB_CTX* library;  ///< Where the standard algorithms come from.
  HostRandom random{library};
  std::vector<OSSL_ALGORITHM> key_managers, kems;
  Instance* kept_before = nullptr;  ///< In the list of those that outlive OpenSSL.
};

}  // namespace csidh::provider
