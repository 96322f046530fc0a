#include "lib/base/result.h"

#include <array>

namespace csidh {
namespace {

constexpr auto kCodeNames = std::to_array<std::string_view>(
    {"OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND", "ALREADY_EXISTS",
     "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION", "ABORTED", "OUT_OF_RANGE", "UNIMPLEMENTED",
     "INTERNAL", "UNAVAILABLE", "DATA_LOSS", "UNAUTHENTICATED"});

}  // namespace

std::string_view name_of(Code code) { return kCodeNames.at(static_cast<std::size_t>(code)); }

Code code_from_number(long number) {
  return number >= 0 && number < std::ssize(kCodeNames) ? static_cast<Code>(number) : Code::unknown;
}

Error Error::received(Code status, std::string_view reason_name, std::string text) {
  for (const ReasonRow& row : kReasons) {
    if (row.name == reason_name) return {status, row.reason, std::move(text)};
  }
  return {status, std::string(reason_name) + ": " + text};
}

std::string Error::text() const {
  return reason == Reason::none ? message : std::string(name_of(reason)) + ": " + message;
}

}  // namespace csidh
