// Errors as values: a function returns either its result or an Error that names the cause.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "lib/base/invariant.h"

namespace csidh {

/// gRPC's status codes, with their numbers.
enum class Code {
  ok = 0,
  cancelled = 1,
  unknown = 2,
  invalid_argument = 3,
  deadline_exceeded = 4,
  not_found = 5,
  already_exists = 6,
  permission_denied = 7,
  resource_exhausted = 8,
  failed_precondition = 9,
  aborted = 10,
  out_of_range = 11,
  unimplemented = 12,
  internal = 13,
  unavailable = 14,
  data_loss = 15,
  unauthenticated = 16,
};

/// "INVALID_ARGUMENT" and so on.
std::string_view name_of(Code code);

/// A number from the wire. One that gRPC does not define is Code::unknown.
Code code_from_number(long number);

struct Error {
  Code code = Code::internal;
  std::string reason;   ///< One word for programs, such as "NOT_SUPERSINGULAR". May be empty.
  std::string message;  ///< The explanation for people. It never holds a secret.

  /// "REASON: message", or the message alone.
  [[nodiscard]] std::string text() const;
};

/// For a client: the server's answer makes no sense.
inline Error bad_reply(std::string explanation) { return {Code::internal, "BAD_REPLY", std::move(explanation)}; }

template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::in_place_index<0>, std::move(value)) {}
  Result(Error error) : state_(std::in_place_index<1>, std::move(error)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() & { return held<0>(state_); }
  const T& operator*() const& { return held<0>(state_); }
  T operator*() && { return std::move(held<0>(state_)); }
  T* operator->() { return &held<0>(state_); }
  const T* operator->() const { return &held<0>(state_); }
  [[nodiscard]] const Error& error() const { return held<1>(state_); }

 private:
  template <std::size_t kIndex>
  static auto& held(auto& state) {
    INVARIANT(state.index() == kIndex);
    return *std::get_if<kIndex>(&state);
  }

  std::variant<T, Error> state_;
};

struct Ok {};

/// The result of a function that has nothing to return but success.
using Status = Result<Ok>;

}  // namespace csidh
