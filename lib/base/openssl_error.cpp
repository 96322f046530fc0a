#include "lib/base/openssl_error.h"

#include <openssl/err.h>

#include <system_error>

namespace csidh {

std::string openssl_cause() {
  const char* detail = "";
  const unsigned long number = ERR_peek_error_data(&detail, nullptr);
  const char* reason = ERR_reason_error_string(number);
  std::string cause = reason != nullptr ? reason : "";
  if (ERR_SYSTEM_ERROR(number)) {
    cause = std::generic_category().message(ERR_GET_REASON(number));
  } else if (*detail != '\0') {
    cause += (cause.empty() ? "" : ": ") + std::string(detail);
  }
  ERR_clear_error();
  return cause.empty() ? "OpenSSL gives no reason" : cause;
}

}  // namespace csidh
